#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "protocol/error_code.h"
#include "protocol/message.h"

// Messages about consumer groups and their positions.
namespace antipode::protocol {

struct JoinGroupResponse {
  struct Member {
    std::string member_id;
    std::optional<std::string> group_instance_id;
    Slice metadata;

    static void describe(auto& self, auto& field) {
      field("member_id", self.member_id);
      field("group_instance_id", self.group_instance_id, since(5));
      field("metadata", self.metadata);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;
  std::int32_t generation_id = -1;
  std::optional<std::string> protocol_type;
  std::optional<std::string> protocol_name;
  std::string leader;
  bool skip_assignment = false;
  std::string member_id;
  std::vector<Member> members;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(2));
    field("error_code", self.error_code);
    field("generation_id", self.generation_id);
    field("protocol_type", self.protocol_type, since(7));
    field("protocol_name", self.protocol_name, FieldRule{.nullable = since(7)});
    field("leader", self.leader);
    field("skip_assignment", self.skip_assignment, since(9));
    field("member_id", self.member_id);
    field("members", self.members);
  }
};

struct JoinGroupRequest {
  using Response = JoinGroupResponse;
  static constexpr Api api{.key = 11, .name = "JoinGroup", .versions = between(0, 9), .flexible = since(6)};

  struct Protocol {
    std::string name;
    Slice metadata;

    bool operator==(const Protocol&) const = default;
    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("metadata", self.metadata);
    }
  };

  std::string group_id;
  std::int32_t session_timeout_ms = 0;
  std::int32_t rebalance_timeout_ms = -1;
  std::string member_id;
  std::optional<std::string> group_instance_id;
  std::string protocol_type;
  std::vector<Protocol> protocols;
  std::optional<std::string> reason;

  static void describe(auto& self, auto& field) {
    field("group_id", self.group_id);
    field("session_timeout_ms", self.session_timeout_ms);
    field("rebalance_timeout_ms", self.rebalance_timeout_ms, since(1));
    field("member_id", self.member_id);
    field("group_instance_id", self.group_instance_id, since(5));
    field("protocol_type", self.protocol_type);
    field("protocols", self.protocols);
    field("reason", self.reason, since(8));
  }
};

struct SyncGroupResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;
  std::optional<std::string> protocol_type;
  std::optional<std::string> protocol_name;
  Slice assignment;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(1));
    field("error_code", self.error_code);
    field("protocol_type", self.protocol_type, since(5));
    field("protocol_name", self.protocol_name, since(5));
    field("assignment", self.assignment);
  }
};

struct SyncGroupRequest {
  using Response = SyncGroupResponse;
  static constexpr Api api{.key = 14, .name = "SyncGroup", .versions = between(0, 5), .flexible = since(4)};

  struct Assignment {
    std::string member_id;
    Slice assignment;

    static void describe(auto& self, auto& field) {
      field("member_id", self.member_id);
      field("assignment", self.assignment);
    }
  };

  std::string group_id;
  std::int32_t generation_id = 0;
  std::string member_id;
  std::optional<std::string> group_instance_id;
  std::optional<std::string> protocol_type;
  std::optional<std::string> protocol_name;
  std::vector<Assignment> assignments;

  static void describe(auto& self, auto& field) {
    field("group_id", self.group_id);
    field("generation_id", self.generation_id);
    field("member_id", self.member_id);
    field("group_instance_id", self.group_instance_id, since(3));
    field("protocol_type", self.protocol_type, since(5));
    field("protocol_name", self.protocol_name, since(5));
    field("assignments", self.assignments);
  }
};

struct HeartbeatResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(1));
    field("error_code", self.error_code);
  }
};

struct HeartbeatRequest {
  using Response = HeartbeatResponse;
  static constexpr Api api{.key = 12, .name = "Heartbeat", .versions = between(0, 4), .flexible = since(4)};

  std::string group_id;
  std::int32_t generation_id = 0;
  std::string member_id;
  std::optional<std::string> group_instance_id;

  static void describe(auto& self, auto& field) {
    field("group_id", self.group_id);
    field("generation_id", self.generation_id);
    field("member_id", self.member_id);
    field("group_instance_id", self.group_instance_id, since(3));
  }
};

struct LeaveGroupResponse {
  struct Member {
    std::string member_id;
    std::optional<std::string> group_instance_id;
    ErrorCode error_code = ErrorCode::none;

    static void describe(auto& self, auto& field) {
      field("member_id", self.member_id);
      field("group_instance_id", self.group_instance_id);
      field("error_code", self.error_code);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;
  std::vector<Member> members;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(1));
    field("error_code", self.error_code);
    field("members", self.members, since(3));
  }
};

struct LeaveGroupRequest {
  using Response = LeaveGroupResponse;
  static constexpr Api api{.key = 13, .name = "LeaveGroup", .versions = between(0, 5), .flexible = since(4)};

  struct Member {
    std::string member_id;
    std::optional<std::string> group_instance_id;
    std::optional<std::string> reason;

    static void describe(auto& self, auto& field) {
      field("member_id", self.member_id);
      field("group_instance_id", self.group_instance_id);
      field("reason", self.reason, since(5));
    }
  };

  std::string group_id;
  std::string member_id;
  std::vector<Member> members;

  static void describe(auto& self, auto& field) {
    field("group_id", self.group_id);
    field("member_id", self.member_id, until(2));
    field("members", self.members, since(3));
  }
};

struct DescribeGroupsResponse {
  struct Member {
    std::string member_id;
    std::optional<std::string> group_instance_id;
    std::string client_id;
    std::string client_host;
    Slice member_metadata;
    Slice member_assignment;

    static void describe(auto& self, auto& field) {
      field("member_id", self.member_id);
      field("group_instance_id", self.group_instance_id, since(4));
      field("client_id", self.client_id);
      field("client_host", self.client_host);
      field("member_metadata", self.member_metadata);
      field("member_assignment", self.member_assignment);
    }
  };

  struct Group {
    ErrorCode error_code = ErrorCode::none;
    std::string group_id;
    std::string group_state;
    std::string protocol_type;
    std::string protocol_data;
    std::vector<Member> members;
    std::int32_t authorized_operations = std::numeric_limits<std::int32_t>::min();

    static void describe(auto& self, auto& field) {
      field("error_code", self.error_code);
      field("group_id", self.group_id);
      field("group_state", self.group_state);
      field("protocol_type", self.protocol_type);
      field("protocol_data", self.protocol_data);
      field("members", self.members);
      field("authorized_operations", self.authorized_operations, since(3));
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Group> groups;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(1));
    field("groups", self.groups);
  }
};

struct DescribeGroupsRequest {
  using Response = DescribeGroupsResponse;
  static constexpr Api api{.key = 15, .name = "DescribeGroups", .versions = between(0, 5), .flexible = since(5)};

  std::vector<std::string> groups;
  bool include_authorized_operations = false;

  static void describe(auto& self, auto& field) {
    field("groups", self.groups);
    field("include_authorized_operations", self.include_authorized_operations, since(3));
  }
};

struct DeleteGroupsResponse {
  struct Group {
    std::string group_id;
    ErrorCode error_code = ErrorCode::none;

    static void describe(auto& self, auto& field) {
      field("group_id", self.group_id);
      field("error_code", self.error_code);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Group> results;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("results", self.results);
  }
};

struct DeleteGroupsRequest {
  using Response = DeleteGroupsResponse;
  static constexpr Api api{.key = 42, .name = "DeleteGroups", .versions = between(0, 2), .flexible = since(2)};

  std::vector<std::string> groups_names;

  static void describe(auto& self, auto& field) { field("groups_names", self.groups_names); }
};

struct ListGroupsResponse {
  struct Group {
    std::string group_id;
    std::string protocol_type;
    std::string group_state;

    static void describe(auto& self, auto& field) {
      field("group_id", self.group_id);
      field("protocol_type", self.protocol_type);
      field("group_state", self.group_state, since(4));
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;
  std::vector<Group> groups;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(1));
    field("error_code", self.error_code);
    field("groups", self.groups);
  }
};

struct ListGroupsRequest {
  using Response = ListGroupsResponse;
  static constexpr Api api{
      .key = 16, .name = "ListGroups", .versions = between(0, 4), .flexible = since(3), .client_floor = 4};

  std::vector<std::string> states_filter;

  static void describe(auto& self, auto& field) { field("states_filter", self.states_filter, since(4)); }
};

struct OffsetFetchResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    std::int64_t committed_offset = 0;
    std::int32_t committed_leader_epoch = -1;
    std::optional<std::string> metadata;
    ErrorCode error_code = ErrorCode::none;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("committed_offset", self.committed_offset);
      field("committed_leader_epoch", self.committed_leader_epoch, since(5));
      field("metadata", self.metadata);
      field("error_code", self.error_code);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("partitions", self.partitions);
    }
  };

  struct Group {
    std::string group_id;
    std::vector<Topic> topics;
    ErrorCode error_code = ErrorCode::none;

    static void describe(auto& self, auto& field) {
      field("group_id", self.group_id);
      field("topics", self.topics);
      field("error_code", self.error_code);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;
  ErrorCode error_code = ErrorCode::none;
  std::vector<Group> groups;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(3));
    field("topics", self.topics, until(7));
    field("error_code", self.error_code, between(2, 7));
    field("groups", self.groups, since(8));
  }
};

struct OffsetFetchRequest {
  using Response = OffsetFetchResponse;
  static constexpr Api api{
      .key = 9, .name = "OffsetFetch", .versions = between(1, 8), .flexible = since(6), .client_floor = 7};

  struct Topic {
    std::string name;
    std::vector<std::int32_t> partition_indexes;

    bool operator==(const Topic&) const = default;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("partition_indexes", self.partition_indexes);
    }
  };

  struct Group {
    std::string group_id;
    std::optional<std::vector<Topic>> topics;

    static void describe(auto& self, auto& field) {
      field("group_id", self.group_id);
      field("topics", self.topics);
    }
  };

  std::string group_id;
  std::optional<std::vector<Topic>> topics;
  std::vector<Group> groups;
  bool require_stable = false;

  static void describe(auto& self, auto& field) {
    field("group_id", self.group_id, until(7));
    field("topics", self.topics, FieldRule{.versions = until(7), .nullable = since(2)});
    field("groups", self.groups, since(8));
    field("require_stable", self.require_stable, since(7));
  }
};

struct OffsetCommitResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code = ErrorCode::none;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("error_code", self.error_code);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("partitions", self.partitions);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms, since(3));
    field("topics", self.topics);
  }
};

struct OffsetCommitRequest {
  using Response = OffsetCommitResponse;
  static constexpr Api api{
      .key = 8, .name = "OffsetCommit", .versions = between(2, 8), .flexible = since(8), .client_floor = 8};

  struct Partition {
    std::int32_t partition_index = 0;
    std::int64_t committed_offset = 0;
    std::int32_t committed_leader_epoch = -1;
    std::optional<std::string> committed_metadata;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("committed_offset", self.committed_offset);
      field("committed_leader_epoch", self.committed_leader_epoch, since(6));
      field("committed_metadata", self.committed_metadata);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("partitions", self.partitions);
    }
  };

  std::string group_id;
  std::int32_t generation_id_or_member_epoch = -1;
  std::string member_id;
  std::optional<std::string> group_instance_id;
  std::int64_t retention_time_ms = -1;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("group_id", self.group_id);
    field("generation_id_or_member_epoch", self.generation_id_or_member_epoch);
    field("member_id", self.member_id);
    field("group_instance_id", self.group_instance_id, since(7));
    field("retention_time_ms", self.retention_time_ms, until(4));
    field("topics", self.topics);
  }
};

struct TxnOffsetCommitResponse {
  using Topic = OffsetCommitResponse::Topic;

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("topics", self.topics);
  }
};

struct TxnOffsetCommitRequest {
  using Response = TxnOffsetCommitResponse;
  static constexpr Api api{.key = 28, .name = "TxnOffsetCommit", .versions = between(0, 3), .flexible = since(3)};

  struct Partition {
    std::int32_t partition_index = 0;
    std::int64_t committed_offset = 0;
    std::int32_t committed_leader_epoch = -1;
    std::optional<std::string> committed_metadata;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("committed_offset", self.committed_offset);
      field("committed_leader_epoch", self.committed_leader_epoch, since(2));
      field("committed_metadata", self.committed_metadata);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("partitions", self.partitions);
    }
  };

  std::string transactional_id;
  std::string group_id;
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  std::int32_t generation_id = -1;
  std::string member_id;
  std::optional<std::string> group_instance_id;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("transactional_id", self.transactional_id);
    field("group_id", self.group_id);
    field("producer_id", self.producer_id);
    field("producer_epoch", self.producer_epoch);
    field("generation_id", self.generation_id, since(3));
    field("member_id", self.member_id, since(3));
    field("group_instance_id", self.group_instance_id, since(3));
    field("topics", self.topics);
  }
};

struct OffsetDeleteResponse {
  using Topic = OffsetCommitResponse::Topic;

  ErrorCode error_code = ErrorCode::none;
  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("error_code", self.error_code);
    field("throttle_time_ms", self.throttle_time_ms);
    field("topics", self.topics);
  }
};

struct OffsetDeleteRequest {
  using Response = OffsetDeleteResponse;
  static constexpr Api api{.key = 47, .name = "OffsetDelete", .versions = between(0, 0), .flexible = since(1)};

  struct Partition {
    std::int32_t partition_index = 0;

    static void describe(auto& self, auto& field) { field("partition_index", self.partition_index); }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> partitions;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("partitions", self.partitions);
    }
  };

  std::string group_id;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("group_id", self.group_id);
    field("topics", self.topics);
  }
};

}  // namespace antipode::protocol
