#pragma once

#include <memory>
#include <string>
#include <vector>

#include "integration-tests/harness/bulk.h"
#include "integration-tests/harness/local_node.h"
#include "integration-tests/scenario.h"

namespace antipode::harness {

// Records as "partition:value", ordered by partition and otherwise as given. They are the same on every cluster.
using Labels = std::vector<std::string>;
[[nodiscard]] std::string label(const Record& record);
[[nodiscard]] Labels labels(Records records);

// One cluster's topic, as its clients see it. Groups are judged by the records that they would read, since offsets
// differ between clusters.
class TopicAt {
 public:
  static constexpr int partitions = 2;

  TopicAt(const Admin& admin, std::string name) : admin_(admin), name_(std::move(name)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& bootstrap() const { return admin_.bootstrap(); }
  [[nodiscard]] bool exists() const { return admin_.has_topic(name_); }
  [[nodiscard]] Properties config() const { return admin_.topic_config(name_); }
  // Its offsets start above 0, so that a position which nobody translated is wrong on a Kafka mirror.
  void create(const Properties& config = {}) const;
  // Deletes the records that `create` wrote to that end. A Kafka that is killed may forget that it has.
  void drop_filler() const;

  // New records, dealt to the partitions in turn.
  Records write(int count, const Properties& settings = {}) const;
  [[nodiscard]] Records read() const { return read_topic(bootstrap(), name_, Isolation::read_committed); }
  // Records of aborted and open transactions too, except on the librdkafka transport: its promise is to committed
  // readers.
  [[nodiscard]] Labels held() const;
  // Waits until it holds exactly these. Any other record fails at once.
  void await(const Records& expected) const;

  // Moves the group to just after the last of `processed` in each partition.
  void commit_past(const std::string& group, const Records& processed) const;
  [[nodiscard]] Positions positions(const std::string& group) const;
  // What the group would read next. Throws if a position is absent or outside the log.
  [[nodiscard]] Labels unread(const std::string& group) const;
  void await_unread(const std::string& group, const Records& expected) const;

 private:
  const Admin& admin_;
  std::string name_;
};

// Holds the mirror of a topic back for as long as it is open.
class OpenTransaction {
 public:
  explicit OpenTransaction(const TopicAt& topic);

  void commit() { producer_.commit(); }
  void abort() { producer_.abort(); }

  // One in each partition.
  const Records records = distinct_records(TopicAt::partitions, {.partitions = TopicAt::partitions});

 private:
  Producer producer_;
};

// A cluster of either kind.
class Site {
 public:
  // With no `kafka`, it is a node of local logs.
  explicit Site(ClusterHandle kafka = nullptr);

  [[nodiscard]] const Admin& admin() const { return kafka_ ? kafka_->admin() : node_->admin(); }
  [[nodiscard]] const std::string& bootstrap() const { return admin().bootstrap(); }
  [[nodiscard]] TopicAt topic(std::string name) const { return {admin(), std::move(name)}; }
  [[nodiscard]] Process& process() const { return kafka_ ? kafka_->broker() : node_->broker(); }
  // Thaws or starts it if need be, and waits until it serves.
  void revive() const { kafka_ ? kafka_->revive() : node_->revive(); }
  // One of these is null.
  [[nodiscard]] KafkaCluster* kafka() const { return kafka_.get(); }
  [[nodiscard]] LocalNode* node() const { return node_.get(); }

 private:
  ClusterHandle kafka_;
  std::unique_ptr<LocalNode> node_;
};

}  // namespace antipode::harness
