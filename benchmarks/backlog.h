#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "benchmarks/workload.h"
#include "integration-tests/harness/kafka_cluster.h"

namespace antipode::benchmarks {

// What a topic holds, counted in the broker's files. Transaction markers are left out.
struct Contents {
  std::vector<std::int64_t> partition_records;
  std::int64_t records = 0;
  std::int64_t batches = 0;
  std::int64_t stored_bytes = 0;
  std::set<std::string> codecs;

  [[nodiscard]] double records_per_batch() const { return static_cast<double>(records) / static_cast<double>(batches); }
};

[[nodiscard]] Contents contents_of(const harness::KafkaCluster& cluster, const std::string& topic);

struct Backlog {
  Workload workload;
  std::string topic;
  Contents contents;

  [[nodiscard]] double value_bytes(std::int64_t records) const {
    return static_cast<double>(records) * static_cast<double>(workload.record_bytes);
  }
};

// Creates a topic that holds at least the workload's size. Throws unless its batches have the workload's shape.
[[nodiscard]] Backlog fill_backlog(const harness::KafkaCluster& cluster, const Workload& workload);

}  // namespace antipode::benchmarks
