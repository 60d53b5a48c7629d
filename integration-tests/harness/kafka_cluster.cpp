#include "integration-tests/harness/kafka_cluster.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>
#include <ranges>
#include <thread>

namespace antipode::harness {
namespace {

constexpr Duration start_limit = 180s;
constexpr Duration zookeeper_session = 6s;

Path jars_of(const std::string& version) {
  std::string given = environment_or("ANTIPODE_KAFKA_JARS", "");
  if (version == default_kafka_version && !given.empty()) return given;
  const std::string printed = output_of({locate("ANTIPODE_KAFKA_JARS_TOOL", "tools/kafka-jars"), version}, 20min);
  return printed.substr(0, printed.find('\n'));
}

// Sixteen bytes in URL-safe base64, whose last digit holds only two bits.
std::string random_cluster_id() {
  std::random_device random;
  std::string id;
  while (id.size() < 21) id += static_cast<char>('a' + (random() % 26));
  return id + 'A';
}

bool holds_partitions(const Path& data_folder) {
  return std::ranges::any_of(std::filesystem::directory_iterator(data_folder), [](const auto& entry) {
    const std::string name = entry.path().filename();
    return name.ends_with("-0") && name != "__cluster_metadata-0";
  });
}

bool all_in_sync(const Admin& admin, const Path& data_folder) {
  const auto topics = admin.topics();
  // Under ZooKeeper, a restarted broker answers before it has been told of any topic.
  if (topics.empty() && holds_partitions(data_folder)) return false;
  return std::ranges::all_of(topics | std::views::values | std::views::join, [](const PartitionInfo& each) {
    return each.leader >= 0 && each.in_sync == each.replicas;
  });
}

}  // namespace

Arguments java_command(const std::string& version, const Arguments& jvm_flags, const Arguments& class_and_arguments) {
  const Path jars = jars_of(version);
  Arguments command{std::filesystem::exists(jars / "java") ? jars / "java" : "java", "-cp", jars / "*"};
  command.insert(command.end(), jvm_flags.begin(), jvm_flags.end());
  command.insert(command.end(), class_and_arguments.begin(), class_and_arguments.end());
  return command;
}

void write_properties(const Path& file, const Properties& properties) {
  std::string text;
  for (const auto& [key, value] : properties) text += fmt::format("{}={}\n", key, value);
  write_file(file, text);
}

Arguments frugal_jvm_flags() {
  return {"-Xms128m",
          "-Xmx768m",
          "-XX:+UseSerialGC",
          "-XX:TieredStopAtLevel=1",
          "-XX:-UsePerfData",
          "-XX:+UnlockDiagnosticVMOptions",
          "-XX:-BytecodeVerificationRemote"};
}

KafkaCluster::KafkaCluster(ClusterOptions options)
    : options_(std::move(options)), nodes_(options_.brokers), admin_(addresses()) {
  for (int id = 0; id < size(); ++id) write_properties(file(id, "properties"), broker_properties(id));
  if (uses_zookeeper()) {
    start_zookeeper();
  } else {
    format_storage();
  }
  for (int id = 0; id < size(); ++id) start_broker(id);
}

Path KafkaCluster::file(int broker, std::string_view suffix) const {
  return scratch_.path() / fmt::format("broker-{}.{}", broker, suffix);
}

std::string KafkaCluster::addresses() const {
  std::vector<std::string> addresses;
  addresses.reserve(nodes_.size());
  for (const Node& node : nodes_) addresses.push_back(node.port.address());
  return fmt::to_string(fmt::join(addresses, ","));
}

Properties KafkaCluster::quorum_properties(int id) const {
  const std::string listener = "PLAINTEXT://" + nodes_.at(id).port.address();
  if (uses_zookeeper()) {
    return {{"broker.id", std::to_string(id)},
            {"listeners", listener},
            {"zookeeper.connect", zookeeper_.port.address()},
            {"zookeeper.session.timeout.ms", std::to_string(zookeeper_session.count())},
            {"zookeeper.connection.timeout.ms", "60000"}};
  }
  std::vector<std::string> voters;
  voters.reserve(nodes_.size());
  for (const Node& node : nodes_) voters.push_back(fmt::format("{}@{}", voters.size(), node.controller_port.address()));
  return {{"node.id", std::to_string(id)},
          {"listeners", fmt::format("{},CONTROLLER://{}", listener, nodes_.at(id).controller_port.address())},
          {"process.roles", "broker,controller"},
          {"controller.listener.names", "CONTROLLER"},
          {"controller.quorum.voters", fmt::to_string(fmt::join(voters, ","))},
          // A killed broker is replaced, and may register again, only once its session has run out.
          {"broker.heartbeat.interval.ms", "300"},
          {"broker.session.timeout.ms", "4000"}};
}

Properties KafkaCluster::broker_properties(int id) const {
  const std::string replicas = std::to_string(std::min(size(), 3));
  const std::string in_sync = size() < 3 ? "1" : "2";
  Properties properties = quorum_properties(id);
  properties.insert({{"advertised.listeners", "PLAINTEXT://" + nodes_.at(id).port.address()},
                     {"log.dirs", file(id, "data")},
                     {"auto.create.topics.enable", "false"},
                     {"default.replication.factor", replicas},
                     {"min.insync.replicas", in_sync},
                     {"offsets.topic.replication.factor", replicas},
                     {"offsets.topic.num.partitions", "2"},
                     {"transaction.state.log.replication.factor", replicas},
                     {"transaction.state.log.min.isr", in_sync},
                     {"transaction.state.log.num.partitions", "2"},
                     {"group.initial.rebalance.delay.ms", "0"},
                     // Forget producers, compact and free the disk within a second.
                     {"producer.id.expiration.check.interval.ms", "500"},
                     {"log.cleaner.backoff.ms", "200"},
                     {"log.cleaner.dedupe.buffer.size", "8388608"},
                     {"log.segment.delete.delay.ms", "1000"}});
  // A value that starts with a comma adds to a list of ours.
  for (const auto& [key, value] : options_.properties) {
    properties[key] = value.starts_with(',') ? properties[key] + value : value;
  }
  return properties;
}

void KafkaCluster::start_zookeeper() {
  const Path settings = scratch_.path() / "zookeeper.properties";
  const Path log = scratch_.path() / "zookeeper.log";
  write_properties(settings, {{"dataDir", scratch_.path() / "zookeeper"},
                              {"clientPortAddress", "127.0.0.1"},
                              {"clientPort", std::to_string(zookeeper_.port.number())},
                              {"tickTime", "1000"},
                              {"forceSync", "no"},
                              {"admin.enableServer", "false"}});
  zookeeper_.process.emplace(
      java_command(version(), frugal_jvm_flags(), {"org.apache.zookeeper.server.ZooKeeperServerMain", settings}), log,
      log);
}

void KafkaCluster::format_storage() const {
  const auto chosen = options_.properties.find("cluster.id");
  const std::string cluster_id = chosen != options_.properties.end() ? chosen->second : random_cluster_id();
  for (int id = 0; id < size(); ++id) {
    output_of(java_command(version(), frugal_jvm_flags(),
                           {"kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", file(id, "properties")}));
  }
}

void KafkaCluster::start_broker(int id) {
  nodes_.at(id).process.emplace(java_command(version(), options_.jvm_flags, {"kafka.Kafka", file(id, "properties")}),
                                file(id, "log"), file(id, "log"));
}

void KafkaCluster::wait_until_ready() {
  for (int id = 0; id < size(); ++id) {
    const Port& port = nodes_.at(id).port;
    const auto serves_or_ended = [&] {
      return !broker(id).running() || (port.accepts_connections() && Admin(port.address()).live_brokers() == size());
    };
    wait_until(fmt::format("broker {} serves", id), serves_or_ended, start_limit);
    if (!broker(id).running()) throw Failure(fmt::format("broker {} has ended:\n{}", id, last_lines(log(id), 40)));
  }
  wait_until("every replica is in sync", [&] { return all_in_sync(admin_, file(0, "data")); }, start_limit);
}

Process& KafkaCluster::broker(int id) {
  std::optional<Process>& process = nodes_.at(id).process;
  if (!process) throw Failure(fmt::format("broker {} could not be started", id));
  return *process;
}

void KafkaCluster::revive() {
  for (int id = 0; id < size(); ++id) {
    broker(id).thaw();
    if (broker(id).running()) continue;
    // ZooKeeper turns a broker away while its predecessor's session lasts.
    if (uses_zookeeper()) std::this_thread::sleep_for(zookeeper_session + 2s);
    start_broker(id);
  }
  wait_until_ready();
}

Path KafkaCluster::partition_folder(const std::string& topic, int partition, int broker) const {
  return file(broker, "data") / fmt::format("{}-{}", topic, partition);
}

std::string KafkaCluster::log(int broker) const { return read_file(file(broker, "log")); }

}  // namespace antipode::harness
