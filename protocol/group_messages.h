#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/error_code.h"
#include "protocol/message.h"

// Messages about consumer groups and their positions.
namespace antipode::protocol {

struct ListGroupsResponse {
  struct Group {
    std::string group_id;
    std::string protocol_type;
    std::string group_state;

    static void describe(auto& self, auto& field) {
      field("group_id", self.group_id);
      field("protocol_type", self.protocol_type);
      field("group_state", self.group_state);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;
  std::vector<Group> groups;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("error_code", self.error_code);
    field("groups", self.groups);
  }
};

struct ListGroupsRequest {
  using Response = ListGroupsResponse;
  static constexpr Api api{.key = 16, .name = "ListGroups", .versions = between(4, 4), .flexible = since(3)};

  std::vector<std::string> states_filter;

  static void describe(auto& self, auto& field) { field("states_filter", self.states_filter); }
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
      field("committed_leader_epoch", self.committed_leader_epoch);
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
    field("throttle_time_ms", self.throttle_time_ms);
    field("topics", self.topics, until(7));
    field("error_code", self.error_code, until(7));
    field("groups", self.groups, since(8));
  }
};

struct OffsetFetchRequest {
  using Response = OffsetFetchResponse;
  static constexpr Api api{.key = 9, .name = "OffsetFetch", .versions = between(7, 8), .flexible = since(6)};

  struct Topic {
    std::string name;
    std::vector<std::int32_t> partition_indexes;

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
    field("topics", self.topics, until(7));
    field("groups", self.groups, since(8));
    field("require_stable", self.require_stable);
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
    field("throttle_time_ms", self.throttle_time_ms);
    field("topics", self.topics);
  }
};

struct OffsetCommitRequest {
  using Response = OffsetCommitResponse;
  static constexpr Api api{.key = 8, .name = "OffsetCommit", .versions = between(8, 8), .flexible = since(8)};

  struct Partition {
    std::int32_t partition_index = 0;
    std::int64_t committed_offset = 0;
    std::int32_t committed_leader_epoch = -1;
    std::optional<std::string> committed_metadata;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("committed_offset", self.committed_offset);
      field("committed_leader_epoch", self.committed_leader_epoch);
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
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("group_id", self.group_id);
    field("generation_id_or_member_epoch", self.generation_id_or_member_epoch);
    field("member_id", self.member_id);
    field("group_instance_id", self.group_instance_id);
    field("topics", self.topics);
  }
};

}  // namespace antipode::protocol
