#pragma once

#include <string_view>
#include <vector>

#include "offsets/flow_state.h"

// Works out which records a partition's two sides do not share, and why. No I/O.
namespace antipode::failover {

using UnsharedRanges = std::vector<offsets::UnsharedRange>;

// The one cause that also covers mapped records: values whose deletion the other side may have missed.
inline constexpr std::string_view missed_tombstone = "missed_tombstone";

// From this direction and all earlier ones, apart from what lies past a cut.
[[nodiscard]] UnsharedRanges unshared_ranges(const offsets::FlowState& state, PartitionId id);

// The same as the next direction sees them. The old source retains `start` to `end`, and is stranded from `agreed` on.
[[nodiscard]] UnsharedRanges unshared_after_reverse(const offsets::FlowState& state, PartitionId id, SourceOffset start,
                                                    SourceOffset agreed, SourceOffset end);

}  // namespace antipode::failover
