#pragma once

#include <string>

#include "integration-tests/harness/secure_kafka.h"

namespace antipode::benchmarks {

// The two single-node clusters that every contender mirrors between.
struct Testbed {
  // Returns once both serve, and have run their request paths often enough to compile them.
  Testbed();

  // Deletes all topics but Kafka's own and `kept`, and waits until their files are gone and the rest are on disk.
  void clear(const std::string& kept = "") const;

  harness::SecureKafka secure_source;
  harness::SecureKafka secure_target;
  harness::KafkaCluster& source = *secure_source.cluster();
  harness::KafkaCluster& target = *secure_target.cluster();
};

// A broker that runs as it would in production.
[[nodiscard]] harness::ClusterOptions broker_options();

// The G1 settings of Kafka's own start scripts.
[[nodiscard]] harness::Arguments kafka_jvm_flags(const std::string& initial_heap, const std::string& largest_heap);

}  // namespace antipode::benchmarks
