#include "benchmarks/workload.h"

namespace antipode::benchmarks {

const std::vector<Workload>& all_workloads() {
  static const std::vector<Workload> workloads{
      {.name = "lz4", .codec = "lz4", .backlog_mb = 3000, .by_default = true},
      {.name = "lz4-tls", .codec = "lz4", .backlog_mb = 3000, .by_default = true, .secured = true},
      {.name = "zstd", .codec = "zstd", .by_default = true},
      {.name = "one-record",
       .record_bytes = 200,
       .records_per_batch = 1,
       .codec = "none",
       .backlog_mb = 800,
       .by_default = true},
      {.name = "gzip", .codec = "gzip", .backlog_mb = 1000},
      {.name = "snappy", .codec = "snappy"},
      {.name = "uncompressed", .codec = "none"},
      {.name = "small-lz4", .record_bytes = 100, .records_per_batch = 160, .codec = "lz4", .backlog_mb = 1000},
  };
  return workloads;
}

}  // namespace antipode::benchmarks
