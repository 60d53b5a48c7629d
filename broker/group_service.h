#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "base/loop.h"
#include "base/result.h"
#include "protocol/group_messages.h"

namespace antipode::broker {

// The durable keys and values that hold all groups. Both are arbitrary bytes, and nothing else shares the keys.
class GroupTable {
 public:
  using Rows = std::map<std::string, std::string>;
  using Changes = std::map<std::string, std::optional<std::string>>;  // Nothing erases the key.

  virtual ~GroupTable() = default;
  // Called once, before any write.
  virtual Result<Rows> load() = 0;
  // Ends once all are durable; a crash keeps all or none. Never called while another write is running.
  virtual Task<Result<>> write(Changes changes) = 0;
};

class PartitionDirectory {
 public:
  virtual ~PartitionDirectory() = default;
  [[nodiscard]] virtual bool exists(const TopicPartition& partition) const = 0;
};

// Who sent a request.
struct GroupCaller {
  std::int16_t version = 0;  // Of the request.
  std::string client_id;
  std::string host;  // As DescribeGroups shows it, such as "/127.0.0.1".
};

// The timings are Kafka's defaults, but for a shorter initial delay.
struct GroupLimits {
  Duration min_session_timeout = 6s;
  Duration max_session_timeout = 30min;
  Duration initial_rebalance_delay = 1s;  // How long a group that was empty waits for each further member.
  Duration offset_retention = 7 * 24h;
  std::size_t groups = 100'000;
  std::size_t members = 5'000;            // Of one group.
  std::size_t protocols = 32;             // That one member offers.
  std::size_t name_bytes = 1024;          // Of a group id, an instance id or a protocol's name or type.
  std::size_t member_bytes = 64U << 20U;  // Of all one group's subscriptions together, and of its assignments.
  std::size_t metadata_bytes = 4096;      // Beside one offset.
  // Of the members and offsets of all groups, and of one answer. More is kept if it was stored before.
  std::size_t total_bytes = 512U << 20U;
};

// Coordinates consumer groups by Kafka's classic protocol, and keeps their offsets. It lives on the loop's thread, and
// must outlive the tasks that it returns. Each takes effect before its first wait, and may be cancelled at any wait.
// JoinGroup and SyncGroup wait for the other members, which may take minutes.
class GroupService {
 public:
  virtual ~GroupService() = default;

  virtual Task<protocol::JoinGroupResponse> handle(protocol::JoinGroupRequest request, GroupCaller caller) = 0;
  virtual Task<protocol::SyncGroupResponse> handle(protocol::SyncGroupRequest request, GroupCaller caller) = 0;
  virtual Task<protocol::HeartbeatResponse> handle(protocol::HeartbeatRequest request, GroupCaller caller) = 0;
  virtual Task<protocol::LeaveGroupResponse> handle(protocol::LeaveGroupRequest request, GroupCaller caller) = 0;
  virtual Task<protocol::OffsetCommitResponse> handle(protocol::OffsetCommitRequest request, GroupCaller caller) = 0;
  virtual Task<protocol::OffsetFetchResponse> handle(protocol::OffsetFetchRequest request, GroupCaller caller) = 0;
  virtual Task<protocol::OffsetDeleteResponse> handle(protocol::OffsetDeleteRequest request, GroupCaller caller) = 0;
  virtual Task<protocol::ListGroupsResponse> handle(protocol::ListGroupsRequest request, GroupCaller caller) = 0;
  virtual Task<protocol::DescribeGroupsResponse> handle(protocol::DescribeGroupsRequest request,
                                                        GroupCaller caller) = 0;
  virtual Task<protocol::DeleteGroupsResponse> handle(protocol::DeleteGroupsRequest request, GroupCaller caller) = 0;
  // The caller checks first, with no wait in between, that the producer and its epoch have a transaction open.
  // `refuse_commit` makes the answer if not.
  virtual Task<protocol::TxnOffsetCommitResponse> handle(protocol::TxnOffsetCommitRequest request,
                                                         GroupCaller caller) = 0;

  // Applies or drops the producer's pending offsets, in every group, durably. Call it once the outcome is itself
  // durable, and again after a failure or a restart until it has succeeded. Without pending offsets it does nothing.
  virtual Task<Result<>> end_transaction(std::int64_t producer_id, bool committed) = 0;
  // Drops all offsets of a deleted topic, durably. Opening drops those of partitions that no longer exist.
  virtual Task<Result<>> forget_topic(std::string topic) = 0;
};

// The first three must outlive the service, and `partitions` must already know every topic.
Result<std::unique_ptr<GroupService>> open_group_service(Loop& loop, GroupTable& table,
                                                         const PartitionDirectory& partitions, GroupLimits limits = {});

// Gives `code` for every partition of the request.
[[nodiscard]] protocol::TxnOffsetCommitResponse refuse_commit(const protocol::TxnOffsetCommitRequest& request,
                                                              protocol::ErrorCode code);

}  // namespace antipode::broker
