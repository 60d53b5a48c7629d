#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/ids.h"
#include "protocol/error_code.h"
#include "protocol/message.h"

// Our own requests, by which a flow writes into its daemon's local logs. Only trusted connections are served them.
namespace antipode::protocol {

struct MirrorResponse {
  ErrorCode error_code = ErrorCode::none;
  std::optional<std::string> error_message;
  std::int32_t throttle_time_ms = 0;
  bool reserved = false;  // Only the flow that asked may write to the topic.
  std::int64_t start_offset = 0;
  std::int64_t end_offset = 0;  // Durable.

  static void describe(auto& self, auto& field) {
    field("error_code", self.error_code);
    field("error_message", self.error_message);
    field("throttle_time_ms", self.throttle_time_ms);
    field("reserved", self.reserved);
    field("start_offset", self.start_offset);
    field("end_offset", self.end_offset);
  }
};

// Asks for a log's bounds, once all that was appended to it is durable.
struct OpenMirrorRequest {
  using Response = MirrorResponse;
  static constexpr Api api{.key = 32000, .name = "OpenMirror", .versions = between(0, 0), .flexible = since(0)};

  std::string flow_id;
  Uuid topic_id;
  std::int32_t partition = 0;
  bool reserve = false;  // First reserves the topic for this flow, unless another has it.
  bool seize = false;    // The same, even if another has it.

  static void describe(auto& self, auto& field) {
    field("flow_id", self.flow_id);
    field("topic_id", self.topic_id);
    field("partition", self.partition);
    field("reserve", self.reserve);
    field("seize", self.seize);
  }
};

// Takes a reserved log from one end offset to another, and is answered once that is durable.
struct AppendMirrorRequest {
  using Response = MirrorResponse;
  static constexpr Api api{.key = 32001, .name = "AppendMirror", .versions = between(0, 0), .flexible = since(0)};

  struct PlacedBatch {
    std::int64_t base_offset = 0;
    std::int32_t last_offset_delta = 0;
    std::int8_t codec = 0;
    std::int32_t record_count = 0;
    std::int64_t base_timestamp = -1;
    std::int64_t max_timestamp = -1;
    RecordSet payload;  // What follows the header, in `body`.

    static void describe(auto& self, auto& field) {
      field("base_offset", self.base_offset);
      field("last_offset_delta", self.last_offset_delta);
      field("codec", self.codec);
      field("record_count", self.record_count);
      field("base_timestamp", self.base_timestamp);
      field("max_timestamp", self.max_timestamp);
      field("payload", self.payload);
    }
  };

  std::string flow_id;
  Uuid topic_id;
  std::int32_t partition = 0;
  std::int64_t from_offset = 0;  // Refused unless the log ends here, so nothing lands behind a request that failed.
  std::int64_t to_offset = 0;    // An empty batch covers what `batches` leave before it.
  std::vector<PlacedBatch> batches;

  static void describe(auto& self, auto& field) {
    field("flow_id", self.flow_id);
    field("topic_id", self.topic_id);
    field("partition", self.partition);
    field("from_offset", self.from_offset);
    field("to_offset", self.to_offset);
    field("batches", self.batches);
  }
};

}  // namespace antipode::protocol
