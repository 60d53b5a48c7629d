#pragma once

#include <span>
#include <vector>

#include "cluster/cluster.h"

namespace antipode::cluster {

// Some offsets of a target's log, where there should be nothing but transaction markers.
struct Stretch {
  Place place;
  TargetOffset from;  // Moves on past the markers that are seen.
  TargetOffset to;
  bool blocked = false;  // There are records at `from`.

  [[nodiscard]] bool clear() const { return from >= to; }
};

// Reads until each stretch is clear or blocked, for `limit` at most. It waits for offsets that are yet to be written.
Task<> pass_markers(Cluster& target, std::span<Stretch> stretches, Duration limit);

}  // namespace antipode::cluster
