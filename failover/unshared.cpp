#include "failover/unshared.h"

#include <algorithm>

namespace antipode::failover {
namespace {

using offsets::UnsharedRange;

void add(UnsharedRanges& ranges, UnsharedRange range) {
  if (range.from < range.to && !std::ranges::contains(ranges, range)) ranges.push_back(std::move(range));
}

bool leaves_records_on_target(const offsets::Incident& incident) {
  return incident.cause == "foreign_data" || incident.cause == "source_truncated" || incident.cause == "target_changed";
}

}  // namespace

UnsharedRanges unshared_ranges(const offsets::FlowState& state, PartitionId id) {
  UnsharedRanges ranges = state.unshared.contains(id) ? state.unshared.at(id) : UnsharedRanges();
  const offsets::Progress* progress = state.progress_of(id);
  if (progress == nullptr) return ranges;
  const offsets::Checkpoint& checkpoint = progress->checkpoint;
  const auto on_target = [&](SourceOffset offset) {
    return progress->map.first_from(offset).value_or(checkpoint.target_end).value;
  };
  if (state.topics.at(id.topic).continues) add(ranges, {.on_target = true, .to = on_target({}), .cause = "adopted"});
  for (const auto& [key, incident] : state.incidents.under(id)) {
    add(ranges, {.from = incident.from.value, .to = incident.to.value, .cause = incident.cause});
    // The checkpoint passes a stranger's record only once that is accepted, so this covers no later ones.
    if (leaves_records_on_target(incident))
      add(ranges, {.on_target = true, .to = checkpoint.target_end.value, .cause = incident.cause});
  }
  add(ranges, {.to = checkpoint.exact_from.value, .cause = "start"});
  if (checkpoint.holes_accepted_until.value > 0) {
    add(ranges,
        {.on_target = true, .to = on_target(checkpoint.holes_accepted_until), .cause = std::string(missed_tombstone)});
  }
  return ranges;
}

UnsharedRanges unshared_after_reverse(const offsets::FlowState& state, PartitionId id, SourceOffset start,
                                      SourceOffset agreed, SourceOffset end) {
  UnsharedRanges ranges;
  for (UnsharedRange range : unshared_ranges(state, id)) {
    range.on_target = !range.on_target;
    if (range.on_target) range.to = std::min(range.to, agreed.value);
    if (!range.on_target || range.to > start.value) add(ranges, std::move(range));
  }
  add(ranges, {.on_target = true, .from = agreed.value, .to = end.value, .cause = "stranded"});
  return ranges;
}

}  // namespace antipode::failover
