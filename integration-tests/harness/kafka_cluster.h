#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "integration-tests/harness/admin.h"
#include "integration-tests/harness/port.h"
#include "integration-tests/harness/process.h"

namespace antipode::harness {

inline constexpr const char* default_kafka_version = "4.3.1";

// The command that runs a class from a Kafka version's jars, which are fetched on first use.
// ANTIPODE_KAFKA_JARS, if set, is the default version's folder.
[[nodiscard]] Arguments java_command(const std::string& version, const Arguments& jvm_flags,
                                     const Arguments& class_and_arguments);

void write_properties(const Path& file, const Properties& properties);

// For a JVM that starts quickly and spends little on compiling. Its peak speed is poor: not for benchmarks.
[[nodiscard]] Arguments frugal_jvm_flags();

struct ClusterOptions {
  std::string version = default_kafka_version;
  int brokers = 1;
  Properties properties;  // For every broker. They override the harness's own.
  Arguments jvm_flags = frugal_jvm_flags();
};

// A real Kafka cluster on loopback, in a scratch folder: KRaft from 3.0 on, ZooKeeper before. Brokers count from 0.
class KafkaCluster {
 public:
  // Does not wait for the brokers, so that several clusters can start side by side.
  explicit KafkaCluster(ClusterOptions options = {});

  // Waits until every broker serves, and every replica is in sync.
  void wait_until_ready();

  [[nodiscard]] const std::string& version() const { return options_.version; }
  [[nodiscard]] int size() const { return options_.brokers; }
  [[nodiscard]] const std::string& bootstrap() const { return admin_.bootstrap(); }
  [[nodiscard]] const Admin& admin() const { return admin_; }

  // To stop, kill, freeze, thaw or measure one broker.
  [[nodiscard]] Process& broker(int id = 0);
  // Thaws frozen brokers, starts again those that have ended, and waits until the cluster is ready.
  void revive();
  // Starts a broker that has ended, and does not wait for it.
  void start_broker(int id = 0);

  [[nodiscard]] Path partition_folder(const std::string& topic, int partition, int broker = 0) const;
  [[nodiscard]] std::string log(int broker = 0) const;

 private:
  struct Node {
    Port port;
    Port controller_port;
    std::optional<Process> process;
  };

  [[nodiscard]] bool uses_zookeeper() const { return options_.version.starts_with("2."); }
  [[nodiscard]] Path file(int broker, std::string_view suffix) const;
  [[nodiscard]] std::string addresses() const;
  [[nodiscard]] Properties quorum_properties(int id) const;
  [[nodiscard]] Properties broker_properties(int id) const;
  void start_zookeeper();
  void format_storage() const;

  ClusterOptions options_;
  ScratchDir scratch_{"kafka"};
  Node zookeeper_;
  std::deque<Node> nodes_;
  Admin admin_;
};

}  // namespace antipode::harness
