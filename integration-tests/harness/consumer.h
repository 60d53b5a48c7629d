#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "integration-tests/harness/record.h"

struct rd_kafka_s;

namespace antipode::harness {

enum class Isolation : std::uint8_t { read_uncommitted, read_committed };

// All that a consumer can read of a topic now, ordered by partition and offset. Leaves no trace in any group.
[[nodiscard]] Records read_topic(const std::string& bootstrap, const std::string& topic,
                                 Isolation isolation = Isolation::read_uncommitted);

// A consumer that joins a group and subscribes, as an application does. It is a member for as long as it exists.
class GroupMember {
 public:
  // Returns once the group has given it partitions.
  GroupMember(const std::string& bootstrap, const std::string& group, const std::string& topic);
  // Returns at once.
  GroupMember(const std::string& bootstrap, const std::string& group, const std::string& topic, Properties properties);
  ~GroupMember();

  [[nodiscard]] std::set<int> partitions() const;
  // Empty until it has joined.
  [[nodiscard]] std::string member_id() const;
  [[nodiscard]] rd_kafka_s* client() const;

  // The next `count` committed records, from the group's position or else from the start.
  Records consume(std::size_t count);
  // Commits the position after the last record consumed.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace antipode::harness
