#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "mirror/flow.h"

namespace antipode::failover {

struct KnownEnd {
  SourceOffset end{-1};
  std::int64_t at_ms = 0;
};
using KnownEnds = std::map<PartitionId, KnownEnd>;

// Where the source's logs ended when last seen: now if it answers, and otherwise as the journal has it.
Task<KnownEnds> known_ends(mirror::Flow& flow, std::vector<PartitionId> partitions);

}  // namespace antipode::failover
