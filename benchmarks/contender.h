#pragma once

#include <functional>
#include <string>

#include "benchmarks/backlog.h"
#include "benchmarks/testbed.h"

namespace antipode::benchmarks {

// One copy of a backlog, by a mirror that starts with no state.
struct Job {
  const Testbed& testbed;
  const Backlog& backlog;
  std::string name;      // Unique, so that no mirror finds the groups or transactions of an earlier one.
  harness::Path folder;  // Empty, for the mirror's files.

  [[nodiscard]] std::string target_topic() const { return name + "." + backlog.topic; }
};

struct Contender {
  std::string name;
  // Writes the mirror's configuration, and gives the command that runs it.
  std::function<harness::Arguments(const Job&)> prepare;
  std::string wrapper;  // A shell command to run it under, if any.
  int repeats = 1;
  int markers_per_partition = 0;  // Offsets that it uses up on the target before the first record.
  bool is_baseline = false;
};

[[nodiscard]] Contender antipode_contender(const harness::Path& binary, const std::string& transport,
                                           const std::string& wrapper, int repeats);
[[nodiscard]] Contender stock_mm2_contender();
// `producer_overrides` replace or add to the tuned settings of its producer.
[[nodiscard]] Contender tuned_mm2_contender(const harness::Properties& producer_overrides);

}  // namespace antipode::benchmarks
