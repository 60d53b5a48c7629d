#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/error_code.h"
#include "protocol/message.h"

// Messages to the transaction coordinator.
namespace antipode::protocol {

struct InitProducerIdResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;
  std::int64_t producer_id = -1;
  std::int16_t producer_epoch = 0;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("error_code", self.error_code);
    field("producer_id", self.producer_id);
    field("producer_epoch", self.producer_epoch);
  }
};

struct InitProducerIdRequest {
  using Response = InitProducerIdResponse;
  static constexpr Api api{
      .key = 22, .name = "InitProducerId", .versions = between(0, 4), .flexible = since(2), .client_floor = 1};

  std::optional<std::string> transactional_id;
  std::int32_t transaction_timeout_ms = 0;
  std::int64_t producer_id = -1;
  std::int16_t producer_epoch = -1;

  static void describe(auto& self, auto& field) {
    field("transactional_id", self.transactional_id);
    field("transaction_timeout_ms", self.transaction_timeout_ms);
    field("producer_id", self.producer_id, since(3));
    field("producer_epoch", self.producer_epoch, since(3));
  }
};

struct AddPartitionsToTxnResponse {
  struct Partition {
    std::int32_t partition_index = 0;
    ErrorCode partition_error_code = ErrorCode::none;

    static void describe(auto& self, auto& field) {
      field("partition_index", self.partition_index);
      field("partition_error_code", self.partition_error_code);
    }
  };

  struct Topic {
    std::string name;
    std::vector<Partition> results_by_partition;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("results_by_partition", self.results_by_partition);
    }
  };

  std::int32_t throttle_time_ms = 0;
  std::vector<Topic> results;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("results", self.results);
  }
};

struct AddPartitionsToTxnRequest {
  using Response = AddPartitionsToTxnResponse;
  static constexpr Api api{
      .key = 24, .name = "AddPartitionsToTxn", .versions = between(0, 3), .flexible = since(3), .client_floor = 1};

  struct Topic {
    std::string name;
    std::vector<std::int32_t> partitions;

    static void describe(auto& self, auto& field) {
      field("name", self.name);
      field("partitions", self.partitions);
    }
  };

  std::string transactional_id;
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  std::vector<Topic> topics;

  static void describe(auto& self, auto& field) {
    field("transactional_id", self.transactional_id);
    field("producer_id", self.producer_id);
    field("producer_epoch", self.producer_epoch);
    field("topics", self.topics);
  }
};

struct EndTxnResponse {
  std::int32_t throttle_time_ms = 0;
  ErrorCode error_code = ErrorCode::none;

  static void describe(auto& self, auto& field) {
    field("throttle_time_ms", self.throttle_time_ms);
    field("error_code", self.error_code);
  }
};

struct EndTxnRequest {
  using Response = EndTxnResponse;
  static constexpr Api api{
      .key = 26, .name = "EndTxn", .versions = between(0, 3), .flexible = since(3), .client_floor = 1};

  std::string transactional_id;
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  bool committed = false;

  static void describe(auto& self, auto& field) {
    field("transactional_id", self.transactional_id);
    field("producer_id", self.producer_id);
    field("producer_epoch", self.producer_epoch);
    field("committed", self.committed);
  }
};

struct AddOffsetsToTxnRequest {
  using Response = EndTxnResponse;
  static constexpr Api api{.key = 25, .name = "AddOffsetsToTxn", .versions = between(0, 3), .flexible = since(3)};

  std::string transactional_id;
  std::int64_t producer_id = 0;
  std::int16_t producer_epoch = 0;
  std::string group_id;

  static void describe(auto& self, auto& field) {
    field("transactional_id", self.transactional_id);
    field("producer_id", self.producer_id);
    field("producer_epoch", self.producer_epoch);
    field("group_id", self.group_id);
  }
};

}  // namespace antipode::protocol
