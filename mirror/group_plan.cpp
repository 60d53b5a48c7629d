#include "mirror/group_plan.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace antipode::mirror {
namespace {

using offsets::GroupRecord;
using State = GroupRecord::State;

// Commits whose fate we never learned. More would let a consumer's own commit pass for ours.
constexpr std::size_t unconfirmed_commits_kept = 8;
constexpr std::string_view follows_opposite = "it follows in the other direction";

bool lists(const offsets::OwnPositions& ours, PartitionId id, std::int64_t offset) {
  const auto found = ours.find(id);
  return found != ours.end() && std::ranges::contains(found->second, TargetOffset{offset});
}

bool advanced(const GroupRecord& before, const GroupRecord& now) {
  return std::ranges::any_of(now.positions, [&](const auto& entry) {
    const auto old = before.positions.find(entry.first);
    return old != before.positions.end() && old->second.offset != entry.second.offset;
  });
}

// Sets the record's state by what the mirror holds, and gives the positions that the group should have on the target.
std::map<PartitionId, TargetOffset> translate_all(const offsets::FlowState& state, GroupRecord& record) {
  std::map<PartitionId, TargetOffset> wanted;
  record.state = State::exact;
  record.reason.clear();
  record.missed.clear();
  for (const auto& [id, position] : record.positions) {
    if (!state.running(id.topic)) continue;
    const auto placed = place_on_target(state, id, position.offset);
    if (placed) wanted[id] = placed->offset;
    if (placed && placed->exact) continue;
    const offsets::Progress* progress = state.progress_of(id);
    if (!placed || position.offset > progress->checkpoint.source.offset) {
      record.state = State::behind;
      record.reason = "it is ahead of the mirror, so it would re-read";
    } else {
      record.missed[id] = {position.offset, progress->translate(placed->offset).offset};
      if (record.reason.empty()) record.reason = "the target lacks records that it has yet to read";
    }
  }
  return wanted;
}

// Sets the state of a group whose positions on the target are its own.
void judge_stray(const offsets::FlowState& state, const std::string& group, const GroupRecord& before,
                 const OnTarget& on_target, GroupRecord& done) {
  // After a gap in our watch, or a `translate --commit`, it may well have stopped on the source before it moved.
  const bool both_at_once = on_target.watched && state.claims.under(group).empty();
  const bool advances = !on_target.source_returned && advanced(before, done);
  const bool diverged = before.state == State::diverged || ((before.state == State::moved || both_at_once) && advances);
  done.state = diverged ? State::diverged : State::moved;
  done.reason =
      diverged ? "it has changed on the target, and still advances on the source" : "it has changed on the target";
}

// What we committed in other topics stays ours: an ended one's positions must still be told from the group's own.
offsets::OwnPositions renew_own(offsets::OwnPositions ours, const Positions& on_target) {
  for (auto& [id, offsets] : as_own(on_target)) ours[id] = std::move(offsets);
  return ours;
}

void announce(std::vector<TargetOffset>& ours, TargetOffset next, const cluster::Commit* present) {
  if (ours.size() >= unconfirmed_commits_kept) ours.erase(ours.begin(), ours.end() - unconfirmed_commits_kept / 2);
  if (present != nullptr && !std::ranges::contains(ours, TargetOffset{present->offset}))
    ours.push_back({present->offset});
  if (!std::ranges::contains(ours, next)) ours.push_back(next);
}

}  // namespace

Positions by_id(const cluster::Commits& commits, const TopicIds& ids) {
  Positions positions;
  for (const auto& [at, commit] : commits) {
    if (const auto id = ids.find(at.topic); id != ids.end()) positions[{id->second, at.partition}] = commit;
  }
  return positions;
}

Positions positions_on_target(const offsets::FlowState& state, const cluster::Commits& commits, const TopicIds& mirrors,
                              const offsets::SourcePositions& on_source) {
  TopicIds homes;
  for (const auto& [id, position] : on_source) {
    if (const std::string* name = state.homes.get(id.topic)) homes[*name] = id.topic;
  }
  Positions positions = by_id(commits, mirrors);
  if (!homes.empty()) positions.merge(by_id(commits, homes));
  return positions;
}

offsets::OwnPositions as_own(const Positions& on_target) {
  offsets::OwnPositions ours;
  for (const auto& [id, commit] : on_target) ours[id] = {{commit.offset}};
  return ours;
}

void add_own(offsets::OwnPositions& ours, const offsets::OwnPositions& more) {
  for (const auto& [id, offsets] : more) {
    for (const TargetOffset offset : offsets) {
      if (!lists(ours, id, offset.value)) ours[id].push_back(offset);
    }
  }
}

std::optional<cluster::Place> target_of(const offsets::FlowState& state, PartitionId id) {
  if (const std::string* home = state.homes.get(id.topic)) return cluster::Place{*home, id};
  const offsets::TopicRecord* topic = state.topics.get(id.topic);
  if (topic == nullptr || topic->target_id.nil()) return std::nullopt;
  return cluster::Place{topic->target_name, {topic->target_id, id.partition}};
}

std::optional<offsets::Translation<TargetOffset>> place_on_target(const offsets::FlowState& state, PartitionId id,
                                                                  SourceOffset position) {
  if (state.homes.contains(id.topic)) return offsets::Translation<TargetOffset>{{position.value}, true};

  const offsets::TopicRecord* topic = state.topics.get(id.topic);
  const offsets::Progress* progress = state.progress_of(id);
  const offsets::Problem* problem = state.problems.get(id);
  if (topic == nullptr || progress == nullptr || progress->checkpoint.target_topic != topic->target_id)
    return std::nullopt;
  if (problem != nullptr && problem->kind == offsets::Problem::Kind::target_lost && !state.cuts.contains(id))
    return std::nullopt;
  return state.translate(id, position);
}

bool all_ours(const offsets::FlowState& state, const std::string& group, const Positions& on_target) {
  const GroupRecord* record = state.groups.get(group);
  return std::ranges::all_of(on_target, [&](const Positions::value_type& entry) {
    const auto covers = [&](const offsets::OwnPositions& ours) {
      return lists(ours, entry.first, entry.second.offset);
    };
    return (record != nullptr && covers(record->ours)) ||
           std::ranges::any_of(std::views::values(state.claims.under(group)), covers);
  });
}

GroupPlan plan_group(const offsets::FlowState& state, const std::string& group, offsets::SourcePositions on_source,
                     const std::optional<OnTarget>& on_target) {
  const GroupRecord* stored = state.groups.get(group);
  const bool fresh = stored == nullptr || stored->gone_since_ms != 0;
  const GroupRecord before =
      fresh ? GroupRecord{.ours = stored != nullptr ? stored->ours : offsets::OwnPositions{}} : *stored;
  GroupPlan plan{.announced = before};
  plan.announced.positions = std::move(on_source);
  GroupRecord& done = plan.done = plan.announced;
  const auto running = [&](const auto& position) { return state.running(position.first.topic); };
  if (std::ranges::none_of(done.positions, running)) return plan;
  const auto wanted = translate_all(state, done);
  if (!on_target) return plan;

  // Of two opposite flows, the one that the group was following stays in charge of it until it has moved.
  const bool waits = (fresh || before.reason == follows_opposite) && on_target->lead != OnTarget::Lead::ours;
  const bool inherited = waits && on_target->lead == OnTarget::Lead::handed_over && !on_target->has_members;
  if (!inherited && !all_ours(state, group, on_target->positions)) {
    if (waits) {
      done.state = State::skipped;
      done.reason = follows_opposite;
    } else {
      judge_stray(state, group, before, *on_target, done);
    }
    return plan;
  }
  if (on_target->has_members) {
    done.state = State::skipped;
    done.reason = "it has members on the target";
    return plan;
  }

  done.ours = renew_own(before.ours, on_target->positions);
  for (const auto& [id, offset] : wanted) {
    const auto [topic, target] = *target_of(state, id);
    const cluster::Commit commit{offset.value, done.positions.at(id).metadata};
    const auto found = on_target->positions.find(target);
    const cluster::Commit* present = found == on_target->positions.end() ? nullptr : &found->second;
    if (present != nullptr && *present == commit) continue;
    plan.commits[{topic, id.partition}] = commit;
    announce(plan.announced.ours[target], offset, present);
    done.ours[target] = {offset};
  }
  return plan;
}

}  // namespace antipode::mirror
