#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "integration-tests/harness/client.h"
#include "integration-tests/harness/kafka_cluster.h"

namespace antipode::benchmarks {

// Watches a topic grow, at the cost of one request for each look.
class EndOffsets {
 public:
  EndOffsets(const harness::KafkaCluster& cluster, std::string topic);

  // By partition. Nothing while the topic is not served yet.
  [[nodiscard]] std::optional<std::vector<std::int64_t>> fetch() const;

 private:
  const harness::KafkaCluster& cluster_;
  std::string topic_;
  harness::Client client_;
};

}  // namespace antipode::benchmarks
