#include "mirror/group_return.h"

#include <fmt/format.h>

#include <algorithm>

#include "mirror/control.h"

namespace antipode::mirror {

Task<Result<GroupTranslation>> translate_group_back(Flow& flow, std::string group, Duration patience) {
  cluster::GroupAdmin admin(flow.target());
  const auto on_target = co_await read_on_target(flow, admin, group);
  if (!on_target) co_return fail(on_target.error());
  const offsets::FlowState& state = flow.state();
  std::map<Uuid, Uuid> mirrored;
  for (const auto& [id, topic] : state.topics) mirrored[topic.target_id] = id;

  const auto reached = [&](const Positions::value_type& position) {
    const PartitionId id{mirrored[position.first.topic], position.first.partition};
    const offsets::Progress* progress = state.progress_of(id);
    return progress == nullptr || !state.running(id.topic) ||
           position.second.offset <= progress->checkpoint.target_end.value;
  };
  if (flow.has_journal())
    co_await flow.journal().changed().wait_for(patience,
                                               [&] { return std::ranges::all_of(on_target->positions, reached); });

  GroupTranslation translation;

  for (const auto& [at, commit] : on_target->positions) {
    const PartitionId id{mirrored[at.topic], at.partition};
    const auto back = state.translate(id, TargetOffset{commit.offset});
    if (!back) continue;
    translation.positions.push_back(
        {.id = id,
         .source = {{commit.offset}, commit.metadata},
         .target = {{state.topics.at(id.topic).name, id.partition}, back->offset.value, back->exact},
         .reached = reached({at, commit})});
  }
  std::ranges::sort(translation.positions, {}, [](const auto& position) { return position.target.at; });
  if (!translation.positions.empty()) co_return translation;
  co_return fail(fmt::format("group '{}' has no positions in the mirrors on '{}'", group, flow.target().name()),
                 "check its name, or leave out --reverse");
}

Task<Result<>> commit_group_back(Directions& directions, Flow& flow, std::string group,
                                 const GroupTranslation& translation) {
  if (flow.source_away()) co_return fail(*flow.source_away());
  cluster::GroupAdmin admin(flow.source());
  auto listing = co_await admin.list_patiently();
  const auto present = (co_await admin.fetch_patiently({group})).at(group);
  if (!present) co_return fail(present.error());
  if (listing.has_members[group])
    co_return fail(fmt::format("group '{}' has members on '{}'", group, flow.source().name()), "stop them first");

  Flow& opposite = directions.opposite(flow);
  const offsets::GroupRecord* record = flow.state().groups.get(group);
  const bool has_left = record != nullptr && record->state == offsets::GroupRecord::State::moved;
  offsets::OwnPositions ours;
  cluster::Commits commits;
  for (const auto& position : translation.positions) {
    ours[position.id] = {{position.target.offset}};
    commits[position.target.at] = {position.target.offset, position.source.metadata};
    const auto there = present->find(position.target.at);
    if (there == present->end() || there->second.offset == position.target.offset) continue;
    const bool left_behind = has_left && record->positions.contains(position.id) &&
                             record->positions.at(position.id).offset.value == there->second.offset;
    if (!left_behind && !all_ours(opposite.state(), group, {{position.id, there->second}})) {
      co_return fail(fmt::format("group '{}' has positions of its own on '{}'", group, flow.source().name()),
                     "to replace them, delete the group there first");
    }
    ours[position.id].push_back({there->second.offset});
  }
  if (opposite.has_journal()) {
    const auto claimed = co_await write_order(opposite, {offsets::Claims::put({group, flow.loop().wall_ms()}, ours)});
    if (!claimed) co_return fail(claimed.error());
  }
  co_return (co_await admin.commit_patiently({{group, commits}})).at(group);
}

}  // namespace antipode::mirror
