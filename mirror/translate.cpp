#include "mirror/translate.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cluster/logs.h"
#include "mirror/control.h"

namespace antipode::mirror {
namespace {

using SourcePositions = std::map<PartitionId, offsets::GroupPosition>;

// A coordinator may be starting or moving, and a cluster's first group makes it create its offsets topic.
template <class Call>
auto with_retries(Loop& loop, const std::string& group, Call call)
    -> Task<typename decltype(call().await_resume())::mapped_type> {
  Backoff backoff;
  for (const Time deadline = loop.now() + 15s;; co_await backoff.wait(loop)) {
    auto result = (co_await call()).at(group);
    if (result || result.error().outcome == Outcome::refused || loop.now() >= deadline) co_return result;
  }
}

Task<Result<SourcePositions>> read_on_source(Flow& flow, std::string group) {
  const offsets::GroupRecord* record = flow.state().groups.get(group);
  SourcePositions positions = record != nullptr ? record->positions : SourcePositions{};
  std::erase_if(positions, [&](const auto& position) { return !flow.state().topics.contains(position.first.topic); });
  if (flow.source_away()) co_return positions;

  // Asking for a coordinator could make the source create its offsets topic, so it is only listed.
  cluster::GroupAdmin admin(flow.source());
  const auto listing = co_await admin.list();
  if (!listing.has_members.contains(group))
    co_return listing.gap ? Result<SourcePositions>(fail(*listing.gap)) : positions;
  const auto commits = co_await with_retries(flow.loop(), group, [&] { return admin.fetch({group}); });
  if (!commits) co_return fail(commits.error());
  TopicIds ids;
  for (const auto& [id, topic] : flow.state().topics) {
    const cluster::TopicInfo* info = flow.source().metadata().topic(topic.name);
    if (info != nullptr && info->id == id) ids[topic.name] = id;
  }
  for (const auto& [id, commit] : by_id(*commits, ids)) positions[id] = {{commit.offset}, commit.metadata};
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
  if (auto valid = check_partition(flow, at, topic != nullptr ? topic->second.partitions : 0); !valid)
    return fail(valid.error());
  const PartitionId id{topic->first, at.partition};
  const auto forwards = place_on_target(state, id, {offset});
  if (!forwards) return fail(not_copied(at));
  if (!reverse) return Translated{{topic->second.target_name, at.partition}, forwards->offset.value, forwards->exact};
  const auto backwards = state.progress_of(id)->translate(TargetOffset{offset});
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
    if (topic == nullptr) continue;
    const auto placed = place_on_target(state, id, source.offset);
    if (!placed) co_return fail(not_copied({topic->name, id.partition}));
    translation.positions.push_back(
        {.id = id,
         .source = source,
         .target = {{topic->target_name, id.partition}, placed->offset.value, placed->exact},
         .reached = reached(position)});
  }
  std::ranges::sort(translation.positions, {}, [](const auto& position) { return position.target.at; });
  co_return translation;
}

Task<Result<OnTarget>> read_on_target(Flow& flow, cluster::GroupAdmin& admin, std::string group) {
  auto listing = co_await admin.list();
  const auto commits = co_await with_retries(flow.loop(), group, [&] { return admin.fetch({group}); });
  if (!commits) co_return fail(commits.error());
  TopicIds mirrors;
  for (const auto& [id, topic] : flow.state().topics) {
    if (!topic.target_id.nil()) mirrors[topic.target_name] = topic.target_id;
  }
  co_return OnTarget{by_id(*commits, mirrors), listing.has_members[group]};
}

Task<Result<>> commit_group(Flow& flow, std::string group, const GroupTranslation& translation) {
  cluster::GroupAdmin admin(flow.target());
  const auto on_target = co_await read_on_target(flow, admin, group);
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
    const Uuid target_id = flow.state().progress_of(position.id)->checkpoint.target_topic;
    ours[{target_id, position.id.partition}].push_back({position.target.offset});
    commits[position.target.at] = {position.target.offset, position.source.metadata};
  }
  const auto journalled = co_await write_order(flow, {offsets::Claims::put({group, flow.loop().wall_ms()}, ours)});
  if (!journalled) co_return fail(journalled.error());
  co_return co_await with_retries(flow.loop(), group, [&] { return admin.commit({{group, commits}}); });
}

}  // namespace antipode::mirror
