#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "offsets/progress.h"
#include "offsets/records.h"

// What the journal holds about changing sides. Enumerators are stored by number: only add to them.
namespace antipode::offsets {

// Where a topic stands in one direction of a flow. Only commands write it.
struct Standing {
  enum class Phase : std::uint8_t {
    mirroring,
    promoting,  // These two are a command's intent: workers stop, and the cut is not final yet.
    failing_over,
    promoted,
    failed_over,
    reversed,  // The other direction's journal has the topic.
  };
  Phase phase = Phase::mirroring;
  std::int64_t generation = 0;  // Rises with each `reverse`. Of the two directions, the higher one is in force.
  std::int64_t since_ms = 0;
  bool finished = false;  // After the cut, groups and write grants have moved too.

  [[nodiscard]] bool running() const { return phase == Phase::mirroring; }
  [[nodiscard]] bool intended() const { return phase == Phase::promoting || phase == Phase::failing_over; }
  [[nodiscard]] bool cut() const { return phase == Phase::promoted || phase == Phase::failed_over; }
  [[nodiscard]] bool reversed() const { return phase == Phase::reversed; }

  bool operator==(const Standing&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.phase, self.generation, self.since_ms, self.finished); }
};

// Where one partition's mirror ends.
struct Cut {
  SourcePosition source;       // Nothing from here on is on the target.
  TargetOffset first_new;      // From here on, whatever the offset map lacks was written on the target.
  bool has_strangers = false;  // Some of that was written before the cut.
  SourceOffset known_end{-1};  // The source's, when last seen.
  std::int64_t known_ms = 0;

  static void describe(auto& self, auto& fields) {
    fields(self.source, self.first_new, self.has_strangers, self.known_end, self.known_ms);
  }
};

using SourcePositions = std::map<PartitionId, GroupPosition>;

// The newest positions of a group for which all that the source then held has arrived.
struct Fallback {
  SourcePositions positions;
  bool proved = true;  // False if some are merely the oldest that were seen.

  bool operator==(const Fallback&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.positions, self.proved); }
};

// By source topic. The nil id stands for every topic without a record of its own, such as one yet to be created.
using Standings = Table<'z', Uuid, Standing>;
using Cuts = Table<'y', PartitionId, Cut>;
// Records that both sides hold but in another order, so that the offset map cannot: at some cut, they had been mirrored
// behind records that clients wrote. They are never copied again.
using Crossings = Table<'x', PartitionId, std::vector<Run>>;
// Topics that are no part of the flow even if their names match: the target's own, and those of stranded records.
using Bystanders = Table<'n', Uuid, bool>;
// The settings that a topic had before `reverse` made it a mirror, to give back at the cut. By source topic.
using OwnSettings = Table<'l', Uuid, std::map<std::string, std::string>>;
// Only for groups whose latest positions are newer than that.
using Fallbacks = Table<'o', std::string, Fallback>;
// The names of topics on the target that an opposite flow mirrors to our source. A group's position in such a mirror is
// journalled as the position in its home topic, under that topic's id.
using Homes = Table<'u', Uuid, std::string>;

}  // namespace antipode::offsets
