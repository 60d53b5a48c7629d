#include "cluster/refusals.h"

#include <fmt/format.h>

namespace antipode::cluster {

using offsets::Problem;
using protocol::ErrorCode;

bool blames_batch(ErrorCode code) {
  return code == ErrorCode::message_too_large || code == ErrorCode::record_list_too_large ||
         code == ErrorCode::invalid_record || code == ErrorCode::invalid_timestamp ||
         code == ErrorCode::corrupt_message || code == ErrorCode::unsupported_compression_type ||
         code == ErrorCode::unsupported_for_message_format;
}

Problem records_refused(SourceSpan span, std::int64_t size, std::string_view why) {
  return {.kind = Problem::Kind::record_refused,
          .message = fmt::format("the target refuses the {} at source offset {}, of {} bytes: {}",
                                 span.count == 1 ? "record" : "unreadable batch", span.first, size, why),
          .from = span.first,
          .to = span.end(),
          .size = size};
}

Problem log_went_back(TargetOffset expected, TargetOffset landed) {
  return {.kind = Problem::Kind::target_lost,
          .message = fmt::format("the target's log went back from offset {} to {}", expected, landed),
          .target_offset = landed,
          .certain = true};
}

}  // namespace antipode::cluster
