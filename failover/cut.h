#pragma once

#include <map>
#include <vector>

#include "mirror/flow.h"

namespace antipode::failover {

// Shuts out every worker from these topics, reads what has landed, and journals a cut for each partition that has none
// yet. Their intent must be journalled already. Gives the partitions that could not be cut.
//
// `known` has the source's last known ends. With `skip_past_them`, local logs will go on beyond those.
struct KnownEnd {
  SourceOffset end{-1};
  std::int64_t at_ms = 0;
};
using KnownEnds = std::map<PartitionId, KnownEnd>;
using Failures = std::map<PartitionId, Error>;
Task<Failures> cut_topics(mirror::Flow& flow, std::vector<Uuid> topics, KnownEnds known, bool skip_past_them);

}  // namespace antipode::failover
