#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "failover/findings.h"
#include "failover/key_ledger.h"
#include "failover/unshared.h"
#include "offsets/flow_state.h"

// Decides what to read of a partition's two logs, and what excuses a record that is on one alone. No I/O.
namespace antipode::failover {

struct LogFacts {
  OffsetRange retained;
  std::int64_t end_at_start = 0;  // When `verify` began.
  bool compacted = false;
  std::function<bool(const protocol::Record&)> may_leave;  // Empty unless `only` applies to this side's records.
};

// One pass over both logs.
struct ComparisonPlan {
  offsets::OffsetMap map;
  BySide<LogFacts> logs;
  BySide<OffsetRange> read;
  BySide<std::int64_t> confirmed_to;  // From here on nothing is mapped, and records are paired by their order.
  UnsharedRanges unshared;            // Those without a cause are another pass's.
  KeySlice keys;                      // A pass for only some of them judges compaction, and nothing else.
  std::size_t most_keys = 200'000;    // That it remembers for each side.
};

// A copy of what the journal says of a partition, which stays as it is while the mirror goes on.
struct MirrorSnapshot {
  MirrorSnapshot(const offsets::FlowState& state, PartitionId id);

  std::optional<offsets::Progress> progress;
  SourceOffset start;  // Where copying will begin, if it has not.
  std::optional<offsets::Cut> cut;
  std::vector<offsets::Run> crossed;
  UnsharedRanges unshared;
};

// The main pass comes first. `logs` must be newer than the snapshot. `since` is the first source offset of interest.
// What needs no reading goes into `findings`.
[[nodiscard]] std::vector<ComparisonPlan> plan_comparison(MirrorSnapshot mirror, const BySide<LogFacts>& logs,
                                                          SourceOffset since, Findings& findings);

}  // namespace antipode::failover
