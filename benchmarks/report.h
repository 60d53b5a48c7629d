#pragma once

#include <string>
#include <vector>

#include "benchmarks/measurement.h"

namespace antipode::benchmarks {

// How one contender did on one workload.
struct Outcome {
  std::string contender;
  bool is_baseline = false;
  bool failed = false;
  std::vector<Measurement> runs;
};

struct Comparison {
  std::string workload;
  std::string backlog;  // A description of what was copied.
  std::vector<Outcome> outcomes;
};

// Markdown: the figures, each contender's ratios to each baseline, and the backlogs.
[[nodiscard]] std::string report(const std::vector<Comparison>& comparisons);

}  // namespace antipode::benchmarks
