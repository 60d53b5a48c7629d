#pragma once

#include <cstdint>

#include "offsets/flow_state.h"

// Decides how one direction's state becomes the other's. No I/O.
namespace antipode::failover {

// One partition of the old source, as `reverse` finds it.
struct OldLog {
  PartitionId id;
  SourceOffset start;
  SourceOffset agreed;  // Up to here it is what the mirror was made from. That is the cut, unless it has lost its tail.
  SourceOffset end;

  [[nodiscard]] SourceOffset first_stranded() const { return std::max(start, agreed); }
};

// Adds what starts the partition in the new direction: the whole offset map, inverted, and a checkpoint from which
// exactly the records that the old source lacks are copied. `into` is changed as the journal will change it.
void turn_around(const offsets::FlowState& from, const OldLog& log, offsets::FlowState& into, std::int64_t now_ms,
                 offsets::Entries& out);

}  // namespace antipode::failover
