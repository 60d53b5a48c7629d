#include "mirror/translate.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cluster/logs.h"
#include "mirror/control.h"
#include "mirror/source_groups.h"

namespace antipode::mirror {
namespace {

using offsets::SourcePositions;

Task<Result<SourcePositions>> read_on_source(Flow& flow, std::string group) {
  const offsets::FlowState& state = flow.state();
  const offsets::GroupRecord* record = state.groups.get(group);
  SourcePositions positions = record != nullptr ? record->positions : SourcePositions{};
  if (!flow.source_away()) {
    SourceGroups source(flow);
    auto reading = co_await source.read_patiently(std::ranges::to<std::set>(std::views::keys(state.topics)), group);
    const auto read = reading.groups.find(group);
    if (!reading.outcome && (read == reading.groups.end() || !read->second)) co_return fail(reading.outcome.error());
    if (read != reading.groups.end()) {
      read->second->merge(positions);
      positions = std::move(*read->second);
    }
  }
  std::erase_if(positions, [&](const auto& position) {
    const Uuid topic = position.first.topic;
    return !(state.topics.contains(topic) || state.homes.contains(topic)) || state.standing(topic).reversed();
  });
  co_return positions;
}

Error not_copied(const TopicPartition& at) {
  return {.what = fmt::format("{} has no copy on the target yet, or has lost it", at), .fix = "see `antipode status`"};
}

}  // namespace

Result<> check_partition(const std::string& flow, const TopicPartition& at, std::int32_t partitions) {
  if (partitions == 0) {
    return fail(fmt::format("flow '{}' mirrors no topic '{}'", flow, at.topic),
                "give the topic's name on the source; `antipode check` lists the topics");
  }
  if (at.partition < partitions) return {};
  return fail(fmt::format("'{}' has no partition {}", at.topic, at.partition),
              fmt::format("give one from 0 to {}", partitions - 1));
}

Result<Translated> translate(const std::string& flow, const offsets::FlowState& state, const TopicPartition& at,
                             std::int64_t offset, bool reverse) {
  const auto* topic = state.topic_named(at.topic);
  if (topic != nullptr && state.standing(topic->first).reversed()) {
    return fail(fmt::format("'{}' has been reversed, and its offset map is now on the other cluster", at.topic),
                "bring that cluster back; for a file, translate the topics of one direction at a time");
  }
  if (auto valid = check_partition(flow, at, topic != nullptr ? topic->second.partitions : 0); !valid)
    return fail(valid.error());
  const PartitionId id{topic->first, at.partition};
  const auto forwards = place_on_target(state, id, {offset});
  if (!forwards) return fail(not_copied(at));
  if (!reverse) return Translated{{topic->second.target_name, at.partition}, forwards->offset.value, forwards->exact};
  const auto backwards = *state.translate(id, TargetOffset{offset});
  return Translated{at, backwards.offset.value, backwards.exact};
}

Task<> learn_log_starts(Flow& flow, std::vector<PartitionId> partitions) {
  std::erase_if(partitions, [&](PartitionId id) {
    return !flow.state().topics.contains(id.topic) || flow.state().progress_of(id) == nullptr;
  });
  std::vector<cluster::Place> places;
  places.reserve(partitions.size());
  for (const PartitionId id : partitions) {
    places.push_back({flow.state().topics.at(id.topic).target_name,
                      {flow.state().progress_of(id)->checkpoint.target_topic, id.partition}});
  }
  const auto starts = co_await list_offsets(flow.target(), places, cluster::OffsetQuery::start());
  for (std::size_t i = 0; i < places.size(); ++i) {
    offsets::Progress& progress = flow.state().progress.at(partitions[i]);
    if (starts[i] && progress.checkpoint.target_topic == places[i].id.topic) progress.retain_from({*starts[i]});
  }
}

Task<Result<GroupTranslation>> translate_group(Flow& flow, std::string group, Duration patience) {
  const auto positions = co_await read_on_source(flow, group);
  if (!positions) co_return fail(positions.error());
  if (positions->empty()) {
    co_return fail(fmt::format("group '{}' has no positions in the topics of flow '{}'", group, flow.config().name),
                   "`antipode status --groups` lists the groups");
  }
  const offsets::FlowState& state = flow.state();
  const auto reached = [&](const SourcePositions::value_type& position) {
    if (state.homes.contains(position.first.topic) || !state.running(position.first.topic)) return true;
    const offsets::Progress* progress = state.progress_of(position.first);
    return progress != nullptr && position.second.offset <= progress->checkpoint.source.offset;
  };
  if (flow.has_journal()) {
    co_await flow.journal().changed().wait_for(patience, [&] { return std::ranges::all_of(*positions, reached); });
  }
  co_await learn_log_starts(flow, std::ranges::to<std::vector>(std::views::keys(*positions)));

  GroupTranslation translation;
  for (const auto& position : *positions) {
    const auto& [id, source] = position;
    const offsets::TopicRecord* topic = state.topics.get(id.topic);
    const auto placed = place_on_target(state, id, source.offset);
    if (!placed && topic != nullptr) co_return fail(not_copied({topic->name, id.partition}));
    if (!placed) continue;
    translation.positions.push_back(
        {.id = id,
         .source = source,
         .target = {{target_of(state, id)->topic, id.partition}, placed->offset.value, placed->exact},
         .reached = reached(position)});
  }
  std::ranges::sort(translation.positions, {}, [](const auto& position) { return position.target.at; });
  co_return translation;
}

Task<Result<OnTarget>> read_on_target(Flow& flow, cluster::GroupAdmin& admin, std::string group,
                                      SourcePositions on_source) {
  auto listing = co_await admin.list();
  const auto commits = (co_await admin.fetch_patiently({group})).at(group);
  if (!commits) co_return fail(commits.error());
  TopicIds mirrors;
  for (const auto& [id, topic] : flow.state().topics) {
    if (!topic.target_id.nil() && !flow.state().standing(id).reversed()) mirrors[topic.target_name] = topic.target_id;
  }
  const offsets::GroupRecord* record = flow.state().groups.get(group);
  if (record != nullptr) on_source.insert(record->positions.begin(), record->positions.end());
  co_return OnTarget{positions_on_target(flow.state(), *commits, mirrors, on_source), listing.has_members[group]};
}

Task<Result<>> commit_group(Flow& flow, std::string group, const GroupTranslation& translation) {
  cluster::GroupAdmin admin(flow.target());
  SourcePositions on_source;
  for (const auto& position : translation.positions) on_source[position.id] = position.source;
  const auto on_target = co_await read_on_target(flow, admin, group, std::move(on_source));
  if (!on_target) co_return fail(on_target.error());
  if (on_target->has_members) {
    co_return fail(fmt::format("group '{}' has members on '{}'", group, flow.target().name()), "stop them first");
  }
  // The daemon may just have committed, and journals that first.
  const bool ours_already = all_ours(flow.state(), group, on_target->positions);
  if (auto read = co_await flow.journal().catch_up(); !read) co_return read;
  if (!ours_already && !all_ours(flow.state(), group, on_target->positions)) {
    co_return fail(
        fmt::format("group '{}' has positions of its own on '{}'", group, flow.target().name()),
        fmt::format("to replace them, first run `antipode resume {} --group {}`", flow.config().name, group));
  }

  offsets::OwnPositions ours = as_own(on_target->positions);
  cluster::Commits commits;
  for (const auto& position : translation.positions) {
    ours[target_of(flow.state(), position.id)->id].push_back({position.target.offset});
    commits[position.target.at] = {position.target.offset, position.source.metadata};
  }
  const auto journalled = co_await write_order(flow, {offsets::Claims::put({group, flow.loop().wall_ms()}, ours)});
  if (!journalled) co_return fail(journalled.error());
  co_return (co_await admin.commit_patiently({{group, commits}})).at(group);
}

}  // namespace antipode::mirror
