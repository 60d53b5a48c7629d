#pragma once

#include <cstdint>
#include <string_view>

#include "offsets/records.h"
#include "protocol/error_code.h"

// What a Kafka target's answer to a write means, whichever transport wrote.
namespace antipode::cluster {

// The broker gives these before it appends anything, and for a fault in the batch itself.
[[nodiscard]] bool blames_batch(protocol::ErrorCode code);

// More than one offset only for a batch that cannot be read.
[[nodiscard]] offsets::Problem records_refused(SourceSpan span, std::int64_t size, std::string_view why);
[[nodiscard]] offsets::Problem log_went_back(TargetOffset expected, TargetOffset landed);

}  // namespace antipode::cluster
