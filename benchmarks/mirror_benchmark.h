#pragma once

#include <string>
#include <vector>

#include "integration-tests/harness/record.h"

namespace antipode::benchmarks {

struct MirrorOptions {
  std::vector<std::string> workloads;  // Empty for the default ones.
  std::vector<std::string> contenders{"antipode", "librdkafka", "mm2-tuned", "mm2-stock"};
  std::vector<std::string> binaries;  // Empty for the one built beside this program.
  int backlog_mb = 0;                 // 0 for each workload's own size.
  int repeats = 3;
  std::string wrapper;
  harness::Properties mm2_producer;
};

// Races the contenders on each workload and prints the report. False if any of them failed to copy a backlog.
[[nodiscard]] bool run_mirror_benchmark(const MirrorOptions& options);

}  // namespace antipode::benchmarks
