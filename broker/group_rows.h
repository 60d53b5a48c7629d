#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/ids.h"
#include "base/result.h"
#include "protocol/group_messages.h"

// What groups keep in their table. A value is a 32-bit format number, a zero byte, and the row's fields in Kafka's
// flexible encoding. A key's first letter gives the kind of row, and the rest only makes it unique.
namespace antipode::broker {

struct MemberProfile {
  std::string id;
  std::optional<std::string> instance_id;
  std::string client_id;
  std::string host;
  std::int32_t session_timeout_ms = 0;
  std::int32_t rebalance_timeout_ms = 0;
  std::vector<protocol::JoinGroupRequest::Protocol> protocols;  // The preferred one first.
  Slice assignment;

  static void describe(auto& self, auto& field) {
    field("id", self.id);
    field("instance_id", self.instance_id);
    field("client_id", self.client_id);
    field("host", self.host);
    field("session_timeout_ms", self.session_timeout_ms);
    field("rebalance_timeout_ms", self.rebalance_timeout_ms);
    field("protocols", self.protocols);
    field("assignment", self.assignment);
  }
};

// A group as it stood when last stable or empty.
struct RosterRow {
  std::string group;
  std::int64_t changed_ms = 0;
  std::int32_t generation = 0;
  std::string protocol_type;
  std::string protocol_name;
  std::string leader;
  std::vector<MemberProfile> members;

  static void describe(auto& self, auto& field) {
    field("group", self.group);
    field("changed_ms", self.changed_ms);
    field("generation", self.generation);
    field("protocol_type", self.protocol_type);
    field("protocol_name", self.protocol_name);
    field("leader", self.leader);
    field("members", self.members);
  }
};

inline constexpr std::int64_t no_transaction = -1;

struct OffsetRow {
  std::string group;
  TopicPartition at;
  std::int64_t pending_for = no_transaction;  // The id of the producer whose transaction is open.
  std::int64_t offset = -1;
  std::int32_t leader_epoch = -1;
  std::string metadata;
  std::int64_t committed_ms = 0;
  std::int64_t sequence = 0;  // Orders a group's commits as they arrived.

  static void describe(auto& self, auto& field) {
    field("group", self.group);
    field("topic", self.at.topic);
    field("partition", self.at.partition);
    field("pending_for", self.pending_for);
    field("offset", self.offset);
    field("leader_epoch", self.leader_epoch);
    field("metadata", self.metadata);
    field("committed_ms", self.committed_ms);
    field("sequence", self.sequence);
  }
};

using GroupRow = std::variant<RosterRow, OffsetRow>;

[[nodiscard]] std::string roster_key(const std::string& group);
[[nodiscard]] std::string offset_key(const OffsetRow& row);
[[nodiscard]] std::string encode_row(const RosterRow& row);
[[nodiscard]] std::string encode_row(const OffsetRow& row);
Result<GroupRow> decode_row(const std::string& key, std::string value);

}  // namespace antipode::broker
