#pragma once

#include <cstdint>

#include "failover/known_ends.h"
#include "failover/report.h"
#include "failover/selection.h"

namespace antipode::failover {

enum class PositionsFrom : std::uint8_t {
  source,    // As it has them now. Without the source, the journal's latest.
  latest,    // The journal's.
  fallback,  // The newest for which all that the source then held has arrived.
};

struct GroupOrder {
  PositionsFrom from = PositionsFrom::fallback;
  bool commit = false;
  bool compare_with_source = false;  // Counts what would be read twice from where the groups are now.
};

// Plans the move of every group in the selected topics, carries it out if so ordered, and adds it to `report`.
Task<Result<>> move_groups(mirror::Flow& flow, const Selection& selection, GroupOrder order, const KnownEnds& ends,
                           Report& report);

}  // namespace antipode::failover
