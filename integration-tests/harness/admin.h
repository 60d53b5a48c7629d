#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "integration-tests/harness/record.h"
#include "integration-tests/harness/wait.h"

namespace antipode::harness {

struct TopicSpec {
  int partitions = 1;
  int replication_factor = 1;
  Properties config;
};

struct PartitionInfo {
  int leader = -1;
  int replicas = 0;
  int in_sync = 0;
};

struct Commit {
  std::int64_t offset = 0;
  std::string metadata;
  std::int32_t leader_epoch = -1;
};

// Asks and changes one cluster. Each call connects afresh, so no answer comes from a cache.
// A change returns once the cluster shows it.
class Admin {
 public:
  explicit Admin(std::string bootstrap) : bootstrap_(std::move(bootstrap)) {}

  [[nodiscard]] const std::string& bootstrap() const { return bootstrap_; }
  [[nodiscard]] std::string cluster_id() const;
  [[nodiscard]] int live_brokers() const;

  // Every topic, internal ones too, with its partitions in order.
  [[nodiscard]] std::map<std::string, std::vector<PartitionInfo>> topics() const;
  [[nodiscard]] bool has_topic(const std::string& topic) const { return topics().contains(topic); }
  [[nodiscard]] std::vector<PartitionInfo> partitions(const std::string& topic) const;
  void create_topic(const std::string& topic, const TopicSpec& spec = {}, Duration limit = patience) const;
  void delete_topic(const std::string& topic) const;
  void grow_topic(const std::string& topic, int partitions) const;
  void elect_preferred_leaders() const;

  // The values in force, inherited ones too.
  [[nodiscard]] Properties topic_config(const std::string& topic) const;
  void set_topic_config(const std::string& topic, const Properties& changes) const;

  [[nodiscard]] std::int64_t start_offset(const std::string& topic, int partition = 0) const;
  // The high watermark.
  [[nodiscard]] std::int64_t end_offset(const std::string& topic, int partition = 0) const;
  // The first offset whose timestamp is at least this, or -1.
  [[nodiscard]] std::int64_t offset_at(const std::string& topic, int partition, std::int64_t timestamp_ms) const;
  // Also true of a transaction that has ended, until its marker is written.
  [[nodiscard]] bool has_open_transaction(const std::string& topic) const;
  void delete_records_before(const std::string& topic, int partition, std::int64_t offset) const;

  [[nodiscard]] std::vector<std::string> groups() const;
  // Commits as a client that never joins the group does.
  void commit(const std::string& group, const std::string& topic, int partition, const Commit& position) const;
  [[nodiscard]] std::optional<Commit> committed(const std::string& group, const std::string& topic,
                                                int partition = 0) const;
  void delete_group(const std::string& group) const;

 private:
  void wait_for_leaders(const std::string& topic, int count, Duration limit = patience) const;

  std::string bootstrap_;
};

}  // namespace antipode::harness
