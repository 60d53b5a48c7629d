#pragma once

#include <vector>

#include "config/config.h"
#include "offsets/offset_map.h"
#include "protocol/records.h"
#include "protocol/reshape.h"

// Decides which committed records a flow copies. No I/O.
namespace antipode::mirror {

// Whether `only` lets the record leave.
[[nodiscard]] bool may_leave(const config::Flow& flow, const protocol::Record& record);

// Leaves out what `only` keeps home, and what is `crossed`: the target has that already. `crossed` may be null.
Result<protocol::Committed> keep_wanted(const config::Flow& flow, const std::vector<offsets::Run>* crossed,
                                        protocol::Committed records);

}  // namespace antipode::mirror
