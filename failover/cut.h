#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "failover/known_ends.h"
#include "mirror/flow.h"

namespace antipode::failover {

// After a failover, local logs go on this far past the source's last known end. The source may have given out more
// offsets than anyone saw, and a reader that holds one of them must not skip new records.
inline constexpr std::int64_t offset_margin = 100'000;

using Failures = std::map<PartitionId, Error>;

// Shuts out every worker from these partitions, reads what has landed, and journals a cut for each that has none yet.
// Their topics' intent must be journalled already. Gives those that could not be cut.
Task<Result<Failures>> cut_partitions(mirror::Flow& flow, std::vector<PartitionId> partitions, KnownEnds known);

}  // namespace antipode::failover
