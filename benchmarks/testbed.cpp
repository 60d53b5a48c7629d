#include "benchmarks/testbed.h"

#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "benchmarks/events.h"
#include "benchmarks/workload.h"
#include "integration-tests/harness/producer.h"

namespace antipode::benchmarks {
namespace {

harness::ClusterOptions without_authorizer(harness::ClusterOptions options) {
  options.properties["authorizer.class.name"] = "";
  return options;
}

void warm_up(const harness::KafkaCluster& cluster) {
  constexpr int requests = 30'000;
  const std::string topic = "warm-up";
  cluster.admin().create_topic(topic, {.partitions = partition_count});
  harness::Producer producer(cluster.bootstrap(), {{"batch.num.messages", "1"}});
  EventSeries events(0);
  for (int sent = 0; sent < requests; ++sent) {
    producer.send(topic, {.partition = sent % partition_count, .value = events.next(200)});
  }
  producer.flush();
}

void clear_cluster(const harness::KafkaCluster& cluster, const std::string& kept) {
  const auto is_kept = [&](const std::string& topic) { return topic.starts_with("__") || topic == kept; };
  const auto topics = cluster.admin().topics();
  for (const std::string& topic : topics | std::views::keys) {
    if (!is_kept(topic)) cluster.admin().delete_topic(topic);
  }
  const harness::Path logs = cluster.partition_folder(kept, 0).parent_path();
  harness::wait_until("deleted topics have left the disk", [&] {
    return std::ranges::none_of(std::filesystem::directory_iterator(logs),
                                [](const auto& entry) { return entry.path().string().ends_with("-delete"); });
  });
}

}  // namespace

harness::Arguments kafka_jvm_flags(const std::string& initial_heap, const std::string& largest_heap) {
  return {"-Xms" + initial_heap,
          "-Xmx" + largest_heap,
          "-XX:+UseG1GC",
          "-XX:MaxGCPauseMillis=20",
          "-XX:InitiatingHeapOccupancyPercent=35",
          "-XX:+ExplicitGCInvokesConcurrent",
          "-XX:MaxInlineLevel=15"};
}

harness::ClusterOptions broker_options() {
  return {.properties = {{"log.initial.task.delay.ms", "100"},
                         {"log.segment.delete.delay.ms", "100"},
                         // Kafka's defaults, where the harness hurries things for tests.
                         {"broker.heartbeat.interval.ms", "2000"},
                         {"broker.session.timeout.ms", "9000"},
                         {"log.cleaner.backoff.ms", "15000"},
                         {"producer.id.expiration.check.interval.ms", "600000"}},
          .jvm_flags = kafka_jvm_flags("2g", "2g")};
}

Testbed::Testbed()
    : secure_source(without_authorizer(broker_options())), secure_target(without_authorizer(broker_options())) {
  for (harness::SecureKafka* kafka : {&secure_source, &secure_target}) {
    kafka->wait_until_ready();
    warm_up(*kafka->cluster());
  }
}

void Testbed::clear(const std::string& kept) const {
  clear_cluster(source, kept);
  clear_cluster(target, kept);
  sync();
}

}  // namespace antipode::benchmarks
