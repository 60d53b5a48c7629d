#include "failover/phases.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cluster/local_mirrors.h"
#include "mirror/group_plan.h"
#include "mirror/topic_setup.h"

namespace antipode::failover {
namespace {

using offsets::Problem;
using offsets::Standing;

offsets::Entry step_to(mirror::Flow& flow, Uuid topic, Phase phase) {
  return offsets::Standings::put(
      topic,
      {.phase = phase, .generation = flow.state().standing(topic).generation, .since_ms = flow.loop().wall_ms()});
}

bool holds_only_strangers(const offsets::FlowState& state, Uuid topic) {
  const Problem* problem = state.problems.get({topic, 0});
  return problem != nullptr && problem->kind == Problem::Kind::foreign_data && problem->whole_topic;
}

// Ties each topic to what the target now has under its mirror's name, and drops those without one.
offsets::Entries link_mirrors(mirror::Flow& flow, Selection& selection, std::vector<std::string>& warnings) {
  offsets::FlowState& state = flow.state();
  offsets::Entries entries;
  std::vector<Uuid> unmirrored;
  for (const Uuid id : uncut(state, selection)) {
    offsets::TopicRecord record = state.topics.at(id);
    const cluster::TopicInfo* info = flow.target().metadata().topic(record.target_name);
    if (info == nullptr || (record.target_id.nil() && holds_only_strangers(state, id))) {
      unmirrored.push_back(id);
      continue;
    }
    record.target_id = info->id;
    record.partitions = std::min(record.partitions, static_cast<std::int32_t>(info->partitions.size()));
    if (record != state.topics.at(id)) entries.push_back(offsets::Topics::put(id, record));
  }
  if (unmirrored.empty()) return entries;
  warnings.push_back(fmt::format("'{}' has no mirror of {}", flow.target().name(), listed(state, unmirrored)));
  for (const Uuid id : unmirrored) {
    std::erase(selection.here, id);
    // If the flow ever comes back, such a topic starts afresh.
    if (selection.whole) state.forget(id, entries);
  }
  return entries;
}

}  // namespace

std::string_view phase_name(const Standing& standing) {
  if (standing.cut()) return standing.phase == Phase::promoted ? "promoted" : "failed_over";
  return standing.intended() ? "paused" : "mirroring";
}

std::vector<Uuid> uncut(const offsets::FlowState& state, const Selection& selection) {
  std::vector<Uuid> topics = selection.here;
  // A topic that a worker added at the last moment has only the flow's standing, and no cut of its own.
  std::erase_if(topics, [&](Uuid id) { return state.standings.contains(id) && state.is_cut(id); });
  return topics;
}

offsets::Entries note_bystanders(mirror::Flow& flow) {
  offsets::Entries entries;
  if (flow.config().backward) return entries;
  const config::Flow back = flow.config().reversed();
  std::set<std::string_view> mirrors;
  for (const auto& [id, record] : flow.state().topics) {
    if (!holds_only_strangers(flow.state(), id)) mirrors.insert(record.target_name);
  }
  for (const auto& [name, info] : flow.target().metadata().topics) {
    if (!mirrors.contains(name) && back.choose_topic(name).chosen())
      entries.push_back(offsets::Bystanders::put(info.id, true));
  }
  return entries;
}

Task<Result<>> announce(mirror::Directions& directions, mirror::Flow& flow, Selection& selection, Phase intent,
                        std::vector<std::string>& warnings) {
  const offsets::FlowState& state = flow.state();
  if (selection.whole && !state.is_cut({})) {
    offsets::Entries entries = state.running({}) ? note_bystanders(flow) : offsets::Entries{};
    entries.push_back(step_to(flow, {}, intent));
    if (auto written = co_await record(flow, std::move(entries)); !written) co_return written;
    selection = *select_topics(directions, flow, {});
  }
  if (auto refreshed = co_await flow.target().refresh(); !refreshed) co_return refreshed;
  offsets::Entries entries = link_mirrors(flow, selection, warnings);
  for (const Uuid id : uncut(state, selection)) entries.push_back(step_to(flow, id, intent));
  co_return co_await record(flow, std::move(entries));
}

Task<Result<>> withdraw(mirror::Flow& flow, const Selection& selection) {
  const offsets::FlowState& state = flow.state();
  std::vector<Uuid> topics = selection.here;
  std::erase_if(topics, [&](Uuid id) { return state.standing(id).phase != Phase::promoting; });
  offsets::Entries entries;
  std::vector<cluster::Place> ours;
  for (const PartitionId id : partitions_of(state, topics)) {
    const offsets::Cut* cut = state.cuts.get(id);
    if (cut != nullptr && cut->has_strangers) {
      // The checkpoint is now past them, so no worker would see them again.
      entries.push_back(offsets::Problems::put(
          id, {.kind = Problem::Kind::foreign_data,
               .message = fmt::format("the target has had another writer from offset {}", cut->first_new),
               .certain = true,
               .id = flow.loop().random()}));
    } else if (const auto place = mirror::target_of(state, id); place && id.partition == 0) {
      ours.push_back(*place);
    }
    if (cut != nullptr) entries.push_back(offsets::Cuts::remove(id));
  }
  if (flow.config().target.local) {
    if (auto reserved = co_await reserve_mirrors(flow.target(), flow.id(), std::move(ours)); !reserved)
      co_return reserved;
  }
  if (selection.whole && state.standing({}).phase == Phase::promoting) topics.emplace_back();
  for (const Uuid id : topics) entries.push_back(step_to(flow, id, Phase::mirroring));
  co_return co_await record(flow, std::move(entries));
}

Task<Result<>> confirm(mirror::Flow& flow, const Selection& selection, Phase phase) {
  const offsets::FlowState& state = flow.state();
  offsets::Entries entries;
  for (const Uuid topic : uncut(state, selection)) {
    if (!state.standing(topic).intended()) {
      co_return fail(fmt::format("another command has set '{}' running again", state.topics.at(topic).name),
                     "run one command at a time");
    }
    if (std::ranges::all_of(partitions_of(state, {topic}), [&](PartitionId id) { return state.cuts.contains(id); }))
      entries.push_back(step_to(flow, topic, phase));
  }
  if (selection.whole && state.standing({}).intended()) entries.push_back(step_to(flow, {}, phase));
  co_return co_await record(flow, std::move(entries));
}

}  // namespace antipode::failover
