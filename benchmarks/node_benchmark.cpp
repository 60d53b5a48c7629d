#include "benchmarks/node_benchmark.h"

#include <fmt/format.h>

#include <algorithm>

#include "benchmarks/console.h"
#include "benchmarks/machine.h"
#include "benchmarks/node_measure.h"
#include "benchmarks/testbed.h"
#include "integration-tests/harness/local_node.h"

namespace antipode::benchmarks {
namespace {

Server server_of(auto& node, const harness::Path& data_folder) {
  return {.bootstrap = node.bootstrap(),
          .data_folder = data_folder,
          .process = [&node]() -> harness::Process& { return node.broker(); },
          .start = [&node] { node.start_broker(); }};
}

Figures measure_antipode(const NodeOptions& chosen) {
  progress("Antipode's node");
  harness::LocalNode node({.open_files = few_open_files});
  return measure_node(server_of(node, node.antipode().data_dir()), chosen);
}

Figures measure_kafka(const NodeOptions& chosen) {
  progress("Kafka's node");
  harness::ClusterOptions options = broker_options();
  // Each of these favours Kafka over its default: socket buffers that grow, and a shorter recovery.
  options.properties["socket.send.buffer.bytes"] = "-1";
  options.properties["socket.receive.buffer.bytes"] = "-1";
  options.properties["log.flush.offset.checkpoint.interval.ms"] = "1000";
  options.properties["broker.heartbeat.interval.ms"] = "500";
  options.properties["broker.session.timeout.ms"] = "2000";
  harness::KafkaCluster node(options);
  node.wait_until_ready();
  const Figures figures = measure_node(server_of(node, node.partition_folder("", 0).parent_path()), chosen);
  if (node.log().contains("Too many open files")) progress("  its log says: Too many open files");
  return figures;
}

}  // namespace

bool run_node_benchmark(const NodeOptions& options) {
  const auto chosen = [&](std::string_view name) { return std::ranges::contains(options.servers, name); };
  const Figures ours = chosen("antipode") ? measure_antipode(options) : Figures{};
  const Figures kafka = chosen("kafka") ? measure_kafka(options) : Figures{};
  fmt::print(
      "{}Rates and CPU are medians of several rounds, with records of 1000 B. Bytes are of values, uncompressed.\n\n"
      "- Machine: {}\n- Kafka {}; the client is librdkafka {}\n",
      node_report(ours, kafka), describe_machine(), harness::default_kafka_version, rd_kafka_version_str());
  return std::ranges::all_of(ours, [](const Figure& figure) { return figure.value.has_value(); });
}

}  // namespace antipode::benchmarks
