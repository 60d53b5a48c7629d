#pragma once

#include <cstdint>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"
#include "offsets/records.h"

// Says what is wrong and what to do about it, in the words that logs, `status` and `check` share.
namespace antipode::mirror {

enum class Side : std::uint8_t { source, target };

[[nodiscard]] offsets::Notice notice_of(const offsets::Problem& problem, std::string_view flow,
                                        const TopicPartition& at);
// For a failed request, which is retried without the user's help.
[[nodiscard]] offsets::Notice notice_of(const Error& error, Side side);

// The record of going past a problem.
[[nodiscard]] offsets::Incident incident_of(const offsets::Problem& problem);

}  // namespace antipode::mirror
