#include "mirror/two_way_groups.h"

#include <algorithm>
#include <set>

namespace antipode::mirror {
namespace {

// The position on our source that this offset of one of our mirrors stands for.
std::optional<SourceOffset> at_home(const offsets::FlowState& state, PartitionId home, TargetOffset offset) {
  return state.translate(home, offset).transform([](const auto& back) { return back.offset; });
}

// Whether the opposite flow has journalled this position of our target as the group's last.
bool was_sent(const offsets::FlowState& state, const offsets::GroupRecord& opposite, PartitionId id,
              TargetOffset offset) {
  if (const auto sent = opposite.positions.find(id); sent != opposite.positions.end())
    return sent->second.offset.value == offset.value;
  const auto mirror =
      std::ranges::find(state.topics, id.topic, [](const auto& topic) { return topic.second.target_id; });
  if (mirror == state.topics.end()) return false;
  const PartitionId home{mirror->first, id.partition};
  const auto sent = opposite.positions.find(home);
  const auto there = sent == opposite.positions.end() ? std::nullopt : state.translate(home, sent->second.offset);
  return there && at_home(state, home, there->offset) == at_home(state, home, offset);
}

}  // namespace

std::map<Uuid, Homeward> homeward_topics(const config::Flow& flow, const cluster::Metadata& source,
                                         Opposites opposites) {
  std::map<Uuid, Homeward> homeward;
  for (const offsets::FlowState* opposite : opposites) {
    for (const auto& [home, record] : opposite->topics) {
      const cluster::TopicInfo* mirror = source.topic(record.target_name);
      if (mirror != nullptr && mirror->id == record.target_id && record.name != record.target_name &&
          opposite->running(home) && !flow.backward && flow.choose_topic(record.name).chosen()) {
        homeward[mirror->id] = {opposite, home};
      }
    }
  }
  return homeward;
}

offsets::OwnPositions committed_by(Opposites opposites, const std::string& group) {
  offsets::OwnPositions theirs;
  for (const offsets::FlowState* opposite : opposites) {
    if (const offsets::GroupRecord* record = opposite->groups.get(group)) add_own(theirs, record->ours);
    for (const auto& [key, claimed] : opposite->claims.under(group)) add_own(theirs, claimed);
  }
  return theirs;
}

void drop_received(Positions& on_source, const offsets::OwnPositions& before, const offsets::OwnPositions& after) {
  std::set<Uuid> own;
  for (const auto& [id, commit] : on_source) {
    const auto was = before.find(id);
    const auto now = after.find(id);
    // If they have committed meanwhile, what was read may be a commit of theirs that is no longer listed.
    const bool received = now != after.end() && (was == before.end() || was->second != now->second ||
                                                 std::ranges::contains(now->second, TargetOffset{commit.offset}));
    if (!received) own.insert(id.topic);
  }
  std::erase_if(on_source, [&](const auto& position) { return !own.contains(position.first.topic); });
}

offsets::SourcePositions to_journal(const Positions& on_source, const std::map<Uuid, Homeward>& homeward) {
  offsets::SourcePositions positions;
  for (const auto& [id, commit] : on_source) {
    const auto mirror = homeward.find(id.topic);
    if (mirror == homeward.end()) {
      positions[id] = {{commit.offset}, commit.metadata};
      continue;
    }
    const PartitionId home{mirror->second.home, id.partition};
    if (const auto offset = at_home(*mirror->second.opposite, home, {commit.offset}))
      positions[home] = {*offset, commit.metadata};
  }
  return positions;
}

OnTarget::Lead lead_of(const offsets::FlowState& state, Opposites opposites, const std::string& group,
                       const Positions& on_target) {
  for (const offsets::FlowState* opposite : opposites) {
    const offsets::GroupRecord* record = opposite->groups.get(group);
    const auto live = [&](const auto& position) { return opposite->running(position.first.topic); };
    if (record == nullptr || record->gone_since_ms != 0 || std::ranges::none_of(record->positions, live)) continue;
    const bool left_behind = std::ranges::all_of(on_target, [&](const Positions::value_type& position) {
      return all_ours(state, group, {position}) || was_sent(state, *record, position.first, {position.second.offset});
    });
    return left_behind && record->state == offsets::GroupRecord::State::moved ? OnTarget::Lead::handed_over
                                                                              : OnTarget::Lead::opposite;
  }
  return OnTarget::Lead::ours;
}

}  // namespace antipode::mirror
