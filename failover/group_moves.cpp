#include "failover/group_moves.h"

#include <algorithm>

#include "mirror/position_history.h"

namespace antipode::failover {
namespace {

using State = GroupReport::State;

// Sets what the group reads twice or never, if it resumes at `position`.
void count_costs(const offsets::FlowState& state, PartitionId id, const KnownEnds& ends,
                 GroupReport::Position& position) {
  const offsets::Progress* progress = state.progress_of(id);
  if (progress == nullptr) {  // A home topic has all its own records.
    position.rereads = std::max<std::int64_t>(0, position.latest - position.source);
    return;
  }
  const SourceOffset arrived = progress->checkpoint.source.offset;
  const SourceOffset resumes = state.translate(id, TargetOffset{position.offset})->offset;
  position.rereads = std::max<std::int64_t>(0, std::min(position.latest, arrived) - resumes);
  if (!position.exact) position.misses = std::max<std::int64_t>(0, resumes - position.latest);
  if (const auto known = ends.find(id); known != ends.end())
    position.misses += std::max<std::int64_t>(0, known->second.end - std::max(position.latest, arrived));
}

bool was_ever_followed(const offsets::FlowState& state, const std::string& group) {
  const offsets::GroupRecord* record = state.groups.get(group);
  return !state.claims.under(group).empty() ||
         (record != nullptr && (!record->ours.empty() || record->state == offsets::GroupRecord::State::moved));
}

void judge_own_positions(const offsets::FlowState& state, const std::string& group, GroupReport& report) {
  const offsets::GroupRecord* record = state.groups.get(group);
  if (record != nullptr && record->state == offsets::GroupRecord::State::diverged) {
    report.state = State::diverged;
    report.reason = "it has run on both sides";
  } else if (was_ever_followed(state, group)) {
    report.state = State::already_moved;
    report.reason = "it has run on the target, and stays where it is";
  } else {
    report.state = State::blocked;
    report.reason = "it has positions of its own on the target";
  }
}

}  // namespace

GroupStart journalled_start(const offsets::FlowState& state, const std::string& group, const std::set<Uuid>& topics,
                            bool latest) {
  GroupStart start;
  const offsets::GroupRecord* record = state.groups.get(group);
  if (record == nullptr || record->gone_since_ms != 0) return start;
  const offsets::Fallback fallback = latest ? offsets::Fallback{} : mirror::fallback_of(state, group);
  for (const auto& [id, position] : record->positions) {
    if (!topics.contains(id.topic)) continue;
    const auto older = fallback.positions.find(id);
    start.latest[id] = position;
    start.chosen[id] =
        older != fallback.positions.end() && older->second.offset < position.offset ? older->second : position;
  }
  return start;
}

GroupMove plan_move(const offsets::FlowState& state, const std::string& group, const GroupStart& start,
                    const mirror::OnTarget& on_target, const KnownEnds& ends) {
  GroupMove move{.report = {.name = group}};
  const bool ours = mirror::all_ours(state, group, on_target.positions);
  bool in_place = true;
  for (const auto& [id, source] : start.chosen) {
    const auto placed = mirror::place_on_target(state, id, source.offset);
    if (!placed) continue;
    const cluster::Place target = *mirror::target_of(state, id);
    const auto present = on_target.positions.find(target.id);
    const bool absent = present == on_target.positions.end();
    GroupReport::Position position{.at = {target.topic, id.partition},
                                   .offset = ours || absent ? placed->offset.value : present->second.offset,
                                   .exact = placed->exact && (ours || absent),
                                   .source = source.offset,
                                   .latest = start.latest.at(id).offset};
    if (ours || absent) {
      count_costs(state, id, ends, position);
      in_place = in_place && !absent && present->second.offset == position.offset;
      // Even an unchanged position is committed again, since Kafka may be about to expire it.
      move.commits[position.at] = {position.offset, source.metadata};
      move.claim[target.id] = {placed->offset};
      if (!absent) move.claim[target.id].push_back({present->second.offset});
    }
    move.report.positions.push_back(std::move(position));
  }
  std::ranges::sort(move.report.positions, {}, &GroupReport::Position::at);

  if (!ours) {
    judge_own_positions(state, group, move.report);
  } else if (on_target.has_members && !in_place) {
    move.report.state = State::blocked;
    move.report.reason = "it has members on the target";
  }
  if (on_target.has_members || move.report.state == State::blocked || move.report.state == State::diverged) {
    move.commits.clear();
    move.claim.clear();
  }
  return move;
}

}  // namespace antipode::failover
