#pragma once

#include <vector>

namespace antipode::benchmarks {

inline constexpr int failover_partitions = 1000;

struct FailoverOptions {
  std::vector<int> group_widths{10, failover_partitions};  // How many partitions each group reads.
  int commit_seconds = 60;
};

// Times `antipode failover` from an empty data_dir, and prints the report. Throws if a group ends up misplaced.
void run_failover_benchmark(const FailoverOptions& options);

}  // namespace antipode::benchmarks
