#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace antipode::benchmarks {

inline constexpr int partition_count = 12;
inline constexpr double megabyte = 1e6;
inline constexpr double gigabyte = 1e9;

// The shape of a backlog. Sizes are of record values, uncompressed.
struct Workload {
  std::string name;
  std::size_t record_bytes = 1000;
  int records_per_batch = 128;
  std::string codec;
  int backlog_mb = 2000;
  bool by_default = false;
  bool secured = false;  // The mirror uses TLS and SCRAM-SHA-512 with both clusters.
};

[[nodiscard]] const std::vector<Workload>& all_workloads();

}  // namespace antipode::benchmarks
