#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "protocol/error_code.h"
#include "protocol/message.h"

// Messages that write and read partition logs.
namespace antipode::protocol {

struct ProduceResponse {
  struct RecordError {
    std::int32_t batch_index = 0;
    std::optional<std::string> batch_index_error_message;

    static void describe(auto& self, auto& field) {
      field("batch_index", self.batch_index);
      field("batch_index_error_message", self.batch_index_error_message);
    }
  };

  struct Leader {
    std::int32_t leader_id = -1;
    std::int32_t leader_epoch = -1;

    bool operator==(const Leader&) const = default;
    static void describe(auto& self, auto& field) {
      field("leader_id", self.leader_id);
      field("leader_epoch", self.leader_epoch);
    }
  };

  struct Partition {
    std::int32_t index = 0;
    ErrorCode error_code = ErrorCode::none;
    std::int64_t base_offset = 0;
    std::int64_t log_append_time_ms = -1;
    std::int64_t log_start_offset = -1;
    std::vector<RecordError> record_errors;
    std::optional<std::string> error_message;
    Leader current_leader;

    static void describe(auto& self, auto& field) {
      field("index", self.index);
      field("error_code", self.error_code);
      field("base_offset", self.base_offset);
      field("log_append_time_ms", self.log_append_time_ms);
      field("log_start_offset", self.log_start_offset, since(5));
      field("record_errors", self.record_errors, since(8));
      field("error_message", self.error_message, since(8));
      field("current_leader", self.current_leader, FieldRule{.versions = since(10), .tag = 0});
    }
  };

  struct Topic {
    std::string name;
    Uuid topic_id;
    std::vector<Partition> partition_responses;

    static void describe(auto& self, auto& field) {
      field("name", self.name, until(12));
      field("topic_id", self.topic_id, since(13));
      field("partition_responses", self.partition_responses);
    }
  };

  struct Endpoint {
    std::int32_t node_id = 0;
    std::string host;
    std::int32_t port = 0;
    std::optional<std::string> rack;

    bool operator==(const Endpoint&) const = default;
    static void describe(auto& self, auto& field) {
      field("node_id", self.node_id);
      field("host", self.host);
      field("port", self.port);
      field("rack", self.rack);
    }
  };

  std::vector<Topic> responses;
  std::int32_t throttle_time_ms = 0;
  std::vector<Endpoint> node_endpoints;

  static void describe(auto& self, auto& field) {
    field("responses", self.responses);
    field("throttle_time_ms", self.throttle_time_ms);
    field("node_endpoints", self.node_endpoints, FieldRule{.versions = since(10), .tag = 0});
  }
};

struct ProduceRequest {
  using Response = ProduceResponse;
  static constexpr Api api{
      .key = 0, .name = "Produce", .versions = between(3, 13), .flexible = since(9), .client_floor = 7};

  struct Partition {
    std::int32_t index = 0;
    RecordSet records;

    static void describe(auto& self, auto& field) {
      field("index", self.index);
      field("records", self.records);
    }
  };

  struct Topic {
    std::string name;
    Uuid topic_id;
    std::vector<Partition> partition_data;

    static void describe(auto& self, auto& field) {
      field("name", self.name, until(12));
      field("topic_id", self.topic_id, since(13));
      field("partition_data", self.partition_data);
    }
  };

  std::optional<std::string> transactional_id;
  std::int16_t acks = 0;
  std::int32_t timeout_ms = 0;
  std::vector<Topic> topic_data;

  static void describe(auto& self, auto& field) {
    field("transactional_id", self.transactional_id);
    field("acks", self.acks);
    field("timeout_ms", self.timeout_ms);
    field("topic_data", self.topic_data);
  }
};

struct FetchResponse {
  struct DivergingEpoch {
    std::int32_t epoch = -1;
    std::int64_t end_offset = -1;

    bool operator==(const DivergingEpoch&) const = default;
    static void describe(auto& self, auto& field) {
      field("epoch", self.epoch);
      field("end_offset", self.end_offset);
    }
  };

  struct Leader {
    std::int32_t leader_id = -1;
    std::int32_t leader_epoch = -1;

    bool operator==(const Leader&) const = default;
    static void describe(auto& self, auto& field) {
      field("leader_id", self.leader_id);
      field("leader_epoch", self.leader_epoch);
    }
  };

  struct SnapshotId {
    std::int64_t end_offset = -1;
    std::int32_t epoch = -1;

    bool operator==(const SnapshotId&) const = default;
    static void describe(auto& self, auto& field) {
      field("end_offset", self.end_offset);
      field("epoch", self.epoch);
    }
  };

  struct AbortedTransaction {
    std::int64_t producer_id = 0;
    std::int64_t first_offset = 0;

    static void describe(auto& self, auto& field) {
      field("producer_id", self.producer_id);
      field("first_offset", self.first_offset);
    }
  };

  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code = ErrorCode::none;
    std::int64_t high_watermark = 0;
    std::int64_t last_stable_offset = -1;
    std::int64_t log_start_offset = -1;
    DivergingEpoch diverging_epoch;
    Leader current_leader;
    SnapshotId snapshot_id;
    std::optional<std::vector<AbortedTransaction>> aborted_transactions;
    std::int32_t preferred_read_replica = -1;
    RecordSet records;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("error_code", self.error_code);
      field("high_watermark", self.high_watermark);
      field("last_stable_offset", self.last_stable_offset);
      field("log_start_offset", self.log_start_offset, since(5));
      field("diverging_epoch", self.diverging_epoch, FieldRule{.versions = since(12), .tag = 0});
      field("current_leader", self.current_leader, FieldRule{.versions = since(12), .tag = 1});
      field("snapshot_id", self.snapshot_id, FieldRule{.versions = since(12), .tag = 2});
      field("aborted_transactions", self.aborted_transactions);
      field("preferred_read_replica", self.preferred_read_replica, since(11));
      field("records", self.records);
    }
  };

  struct Topic {
    std::string topic;
    Uuid topic_id;
    std::vector<Partition> partitions;

    static void describe(auto& self, auto& field) {
      field("topic", self.topic, until(12));
      field("topic_id", self.topic_id, since(13));
      field("partitions", self.partitions);
    }
  };

  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;
  std::int32_t session_id = 0;
  std::vector<Topic> responses;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("error_code", self.error_code, since(7));
    field("session_id", self.session_id, since(7));
    field("responses", self.responses);
  }
};

struct FetchRequest {
  using Response = FetchResponse;
  static constexpr Api api{
      .key = 1, .name = "Fetch", .versions = between(4, 13), .flexible = since(12), .client_floor = 12};

  struct Partition {
    std::int32_t partition = 0;
    std::int32_t current_leader_epoch = -1;
    std::int64_t fetch_offset = 0;
    std::int32_t last_fetched_epoch = -1;
    std::int64_t log_start_offset = -1;
    std::int32_t partition_max_bytes = 0;

    static void describe(auto& self, auto& field) {
      field("partition", self.partition);
      field("current_leader_epoch", self.current_leader_epoch, since(9));
      field("fetch_offset", self.fetch_offset);
      field("last_fetched_epoch", self.last_fetched_epoch, since(12));
      field("log_start_offset", self.log_start_offset, since(5));
      field("partition_max_bytes", self.partition_max_bytes);
    }
  };

  struct Topic {
    std::string topic;
    Uuid topic_id;
    std::vector<Partition> partitions;

    static void describe(auto& self, auto& field) {
      field("topic", self.topic, until(12));
      field("topic_id", self.topic_id, since(13));
      field("partitions", self.partitions);
    }
  };

  struct ForgottenTopic {
    std::string topic;
    Uuid topic_id;
    std::vector<std::int32_t> partitions;

    static void describe(auto& self, auto& field) {
      field("topic", self.topic, until(12));
      field("topic_id", self.topic_id, since(13));
      field("partitions", self.partitions);
    }
  };

  std::optional<std::string> cluster_id;
  std::int32_t replica_id = -1;
  std::int32_t max_wait_ms = 0;
  std::int32_t min_bytes = 0;
  std::int32_t max_bytes = std::numeric_limits<std::int32_t>::max();
  std::int8_t isolation_level = 0;
  std::int32_t session_id = 0;
  std::int32_t session_epoch = -1;
  std::vector<Topic> topics;
  std::vector<ForgottenTopic> forgotten_topics_data;
  std::string rack_id;

  static void describe(auto& self, auto& field) {
    field("cluster_id", self.cluster_id, FieldRule{.versions = since(12), .tag = 0});
    field("replica_id", self.replica_id);
    field("max_wait_ms", self.max_wait_ms);
    field("min_bytes", self.min_bytes);
    field("max_bytes", self.max_bytes);
    field("isolation_level", self.isolation_level);
    field("session_id", self.session_id, since(7));
    field("session_epoch", self.session_epoch, since(7));
    field("topics", self.topics);
    field("forgotten_topics_data", self.forgotten_topics_data, since(7));
    field("rack_id", self.rack_id, since(11));
  }
};

struct ListOffsetsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode error_code = ErrorCode::none;
    std::int64_t timestamp = -1;
    std::int64_t offset = -1;
    std::int32_t leader_epoch = -1;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("error_code", self.error_code);
      field("timestamp", self.timestamp);
      field("offset", self.offset);
      field("leader_epoch", self.leader_epoch, since(4));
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
    field("throttle_time_ms", self.throttle_time_ms, since(2));
    field("topics", self.topics);
  }
};

struct ListOffsetsRequest {
  using Response = ListOffsetsResponse;
  static constexpr Api api{
      .key = 2, .name = "ListOffsets", .versions = between(1, 7), .flexible = since(6), .client_floor = 5};

  struct Partition {
    std::int32_t partition_index = 0;
    std::int32_t current_leader_epoch = -1;
    std::int64_t timestamp = 0;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("current_leader_epoch", self.current_leader_epoch, since(4));
      field("timestamp", self.timestamp);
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

  std::int32_t replica_id = 0;
  std::int8_t isolation_level = 0;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("replica_id", self.replica_id);
    field("isolation_level", self.isolation_level, since(2));
    field("topics", self.topics);
  }
};

struct OffsetForLeaderEpochResponse {
  struct Partition {
    ErrorCode error_code = ErrorCode::none;
    std::int32_t partition = 0;
    std::int32_t leader_epoch = -1;
    std::int64_t end_offset = -1;

    static void describe(auto& self, auto& field) {
      field("error_code", self.error_code);
      field("partition", self.partition);
      field("leader_epoch", self.leader_epoch);
      field("end_offset", self.end_offset);
    }
  };

  struct Topic {
    std::string topic;
    std::vector<Partition> partitions;

    static void describe(auto& self, auto& field) {
      field("topic", self.topic);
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

struct OffsetForLeaderEpochRequest {
  using Response = OffsetForLeaderEpochResponse;
  static constexpr Api api{.key = 23, .name = "OffsetForLeaderEpoch", .versions = between(2, 4), .flexible = since(4)};

  struct Partition {
    std::int32_t partition = 0;
    std::int32_t current_leader_epoch = -1;
    std::int32_t leader_epoch = 0;

    static void describe(auto& self, auto& field) {
      field("partition", self.partition);
      field("current_leader_epoch", self.current_leader_epoch);
      field("leader_epoch", self.leader_epoch);
    }
  };

  struct Topic {
    std::string topic;
    std::vector<Partition> partitions;

    static void describe(auto& self, auto& field) {
      field("topic", self.topic);
      field("partitions", self.partitions);
    }
  };

  std::int32_t replica_id = -2;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("replica_id", self.replica_id, since(3));
    field("topics", self.topics);
  }
};

struct DeleteRecordsResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    std::int64_t low_watermark = 0;
    ErrorCode error_code = ErrorCode::none;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("low_watermark", self.low_watermark);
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

struct DeleteRecordsRequest {
  using Response = DeleteRecordsResponse;
  static constexpr Api api{.key = 21, .name = "DeleteRecords", .versions = between(0, 2), .flexible = since(2)};

  struct Partition {
    std::int32_t partition_index = 0;
    std::int64_t offset = 0;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("offset", self.offset);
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

  std::vector<Topic> topics;
  std::int32_t timeout_ms = 0;

  static void describe(auto& self, auto& field) {
    field("topics", self.topics);
    field("timeout_ms", self.timeout_ms);
  }
};

}  // namespace antipode::protocol
