#pragma once

#include <cstddef>
#include <cstdint>

#include "base/ids.h"
#include "base/loop.h"

// What the sinks have in common.
namespace antipode::cluster {

// Names one tenure, or one wait for a tenure, so that late answers about it can be told from current ones.
struct Turn {
  PartitionId id;
  std::uint64_t number = 0;
};

// How long to rest after checkpointing this many partitions. Many busy ones take longer turns.
[[nodiscard]] constexpr Duration checkpoint_interval(std::size_t saved) {
  return 250ms + 1ms * static_cast<std::int64_t>(saved);
}

}  // namespace antipode::cluster
