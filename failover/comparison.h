#pragma once

#include <deque>
#include <vector>

#include "failover/comparison_plan.h"
#include "failover/record_queue.h"

namespace antipode::failover {

// Compares a partition's two logs as they are read, in any interleaving. No I/O.
//
// The offset map only says which records to lay side by side. A record that it lacks, or whose partner is absent,
// differs unless something else accounts for it.
class Comparison {
 public:
  Comparison(ComparisonPlan plan, Findings& findings);

  // What is still to be added of a side.
  [[nodiscard]] OffsetRange unread(Side side) const { return queues_[side].unread(); }
  // Whether the side is well ahead, and its reader should wait for the other.
  [[nodiscard]] bool full(Side side) const;
  Result<> add(Side side, protocol::Committed records);
  // Retention has overtaken the reader, which goes on from `start`.
  Result<> skip_expired(Side side, std::int64_t start);

  // Once all is added: whether compaction explains some absent records only if the rest of the log bears it out.
  [[nodiscard]] bool in_doubt(Side side) const { return ledgers_[side].size() > 0; }
  // Makes `unread` what could settle that, in logs that now end here. It may be called again as they grow.
  void look_further(BySide<std::int64_t> ends);
  // Completes the findings. Gives the further passes that are needed where there were too many keys to remember.
  [[nodiscard]] std::vector<ComparisonPlan> conclude();

 private:
  Result<> compare();
  Result<> step(BySide<std::int64_t> heads);
  const offsets::Run* run_for(BySide<std::int64_t> heads);
  bool take_equal_batches(std::int64_t most_records);
  void take_pair();
  void take_lone(Side side, std::optional<std::int64_t> partner);
  void take_unconfirmed(BySide<std::int64_t> heads);
  void pop(Side side);
  [[nodiscard]] std::optional<std::string_view> excuse(Side side, const protocol::Record& record, bool mapped) const;
  void note_hole(Side side, const protocol::Record& record, std::int64_t partner);
  void judge(Side side, const KeyLedger::Hole& hole);

  ComparisonPlan plan_;
  Findings& findings_;
  Findings repeated_;
  Findings& noted_;  // `repeated_` in a further pass, which meets all that the first has noted.
  BySide<RecordQueue> queues_;
  std::deque<offsets::Run> runs_;
  SourceOffset next_run_;
  BySide<std::int64_t> unconfirmed_;  // The offsets at which unconfirmed records would go on.
  BySide<KeyLedger> ledgers_;
  std::vector<KeySlice> postponed_;
  bool looking_further_ = false;
};

}  // namespace antipode::failover
