#include "failover/handover.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "cluster/local_mirrors.h"
#include "cluster/topic_admin.h"
#include "failover/phases.h"
#include "mirror/acl_sync.h"
#include "mirror/group_plan.h"

namespace antipode::failover {
namespace {

using mirror::Flow;

Error never_mirrored(Flow& flow) {
  const std::string& name = flow.config().name;
  Error error{.what = fmt::format("flow '{}' has no journal on '{}'", name, flow.target().name()),
              .fix = "check --to, and the flow's `id` if it has one"};
  const auto ids = mirror::default_ids(flow.target().metadata(), name);
  if (!ids.empty() && !flow.config().id) {
    error.fix = fmt::format("if '{}' was rebuilt as a new cluster, set `id` in [flows.{}] to its old journal's: {}",
                            flow.source().name(), name, listed(ids));
  }
  return error;
}

// A topic that has moved to our source, and has no way back yet, is not the target's to take.
void note_unreversed(Handover& handover) {
  Flow& opposite = handover.directions.opposite(handover.flow);
  std::vector<Uuid> away = handover.selection.opposite;
  std::erase_if(away, [&](Uuid id) { return opposite.state().running(id); });
  if (away.empty()) return;
  handover.report.problems.push_back(
      {.cause = "not_reversed",
       .message = fmt::format("nothing mirrors {} from '{}' to '{}'", listed(opposite.state(), away),
                              handover.report.from, handover.report.to),
       .fix = fmt::format("run `antipode reverse {} --to {}` first", opposite.config().name, handover.report.to)});
}

KnownEnds with_cuts(const offsets::FlowState& state, KnownEnds ends) {
  for (const auto& [id, cut] : state.cuts) ends[id] = {cut.known_end, cut.known_ms};
  return ends;
}

PartitionReport describe_partition(const offsets::FlowState& state, PartitionId id, KnownEnd known) {
  PartitionReport report{.at = {state.topics.at(id.topic).name, id.partition}, .state = "ready"};
  if (const offsets::Cut* cut = state.cuts.get(id)) {
    report = {report.at, "cut", cut->source.offset.value, cut->first_new.value};
  } else if (const offsets::Progress* progress = state.progress_of(id)) {
    report.source_position = progress->checkpoint.source.offset.value;
    report.target_offset = progress->checkpoint.target_end.value;
  }
  if (known.end.value >= 0) report.source_end = std::max(known.end.value, report.source_position.value_or(0));
  if (known.end.value >= 0 && known.at_ms != 0) report.as_of_ms = known.at_ms;
  if (state.paused(report.at)) report.state = "paused";
  if (state.problems.contains(id)) report.state = "parked";
  return report;
}

Task<Result<>> open_to_clients(Flow& flow, const std::vector<Uuid>& topics) {
  const offsets::FlowState& state = flow.state();
  std::map<std::string, cluster::SettingChanges> restored;
  for (const Uuid id : topics) {
    const auto* own = state.own_settings.get(id);
    if (own != nullptr) restored[state.topics.at(id).target_name].insert(own->begin(), own->end());
  }
  for (const auto& [name, result] : co_await alter_topics(flow.target(), std::move(restored))) {
    if (!result) co_return result;
  }
  if (!flow.config().target.local) co_return {};
  std::vector<cluster::Release> releases;
  for (const PartitionId id : partitions_of(state, topics))
    releases.push_back({*mirror::target_of(state, id), state.cuts.at(id).first_new});
  co_return co_await release_mirrors(flow.target(), flow.id(), std::move(releases));
}

}  // namespace

Task<Result<Handover>> Handover::begin(mirror::Directions& directions, const Request& request,
                                       Duration source_patience) {
  Flow& flow = directions.into(request.to);
  const auto attached = co_await directions.attach(flow, Flow::Access::read, source_patience);
  // A source that was rebuilt as another cluster is as good as gone.
  if (!attached && !(flow.has_journal() && flow.source_away())) co_return fail(attached.error());
  if (!flow.has_journal() && !directions.opposite(flow).has_journal()) co_return fail(never_mirrored(flow));
  auto selection = select_topics(directions, flow, request.topics);
  if (!selection) co_return fail(selection.error());
  Handover handover{
      directions, flow, std::move(*selection), {.from = flow.source().name(), .to = flow.target().name()}};
  if (!attached) handover.report.warnings.push_back(attached.error().what);
  note_unreversed(handover);

  co_return handover;
}

bool Handover::needs_cut() const {
  return flow.has_journal() &&
         (!uncut(flow.state(), selection).empty() || (selection.whole && !flow.state().is_cut({})));
}

void Handover::describe(KnownEnds ends, const Failures& failures) {
  const offsets::FlowState& state = flow.state();
  ends = with_cuts(state, std::move(ends));
  for (const Uuid id : selection.here) {
    const offsets::TopicRecord& topic = state.topics.at(id);
    report.topics.push_back({topic.name, topic.target_name, phase_name(state.standing(id))});
  }
  std::vector<std::string> left_aside;
  std::map<std::string, std::vector<std::string>> failed;
  for (const PartitionId id : partitions_of(state, selection.here)) {
    PartitionReport& partition = report.partitions.emplace_back(describe_partition(state, id, ends[id]));
    if (partition.state == "parked" || partition.state == "paused") left_aside.push_back(format_as(partition.at));
    if (const auto failure = failures.find(id); failure != failures.end()) {
      partition.state = "failed";
      failed[failure->second.what].push_back(format_as(partition.at));
    }
  }
  warn_of_accepted_strangers(flow, selection.here, report.warnings);
  if (!left_aside.empty()) {
    report.warnings.push_back(fmt::format(
        "groups may pass input whose output is missing from what is parked or paused: {}", listed(left_aside)));
  }
  for (const auto& [why, partitions] : failed) {
    report.problems.push_back({"not_cut", fmt::format("{} could not be cut: {}", listed(partitions), why),
                               fmt::format("mend '{}', and run this again", report.to)});
  }
}

Task<Result<>> Handover::rehearse(GroupOrder order) {
  if (!flow.has_journal()) co_return {};
  const KnownEnds ends = co_await known_ends(flow, partitions_of(flow.state(), selection.here));
  describe(ends);
  Selection unfinished = selection;
  std::erase_if(unfinished.here, [this](Uuid id) { return flow.state().standing(id).finished; });
  report.changed = needs_cut() || !unfinished.here.empty();
  co_return co_await move_groups(flow, unfinished, order, with_cuts(flow.state(), ends), report);
}

Task<Result<>> Handover::finish(PositionsFrom positions, const Failures& failures) {
  const offsets::FlowState& state = flow.state();
  describe({}, failures);
  Selection ready = selection;
  std::erase_if(ready.here, [&](Uuid id) {
    return !state.standings.contains(id) || !state.standing(id).cut() || state.standing(id).finished;
  });
  if (ready.here.empty()) co_return {};

  const std::size_t problems = report.problems.size();
  // A group must not be placed past the end of a log, so local logs advance first.
  if (auto opened = co_await open_to_clients(flow, ready.here); !opened) co_return opened;
  if (auto moved = co_await move_groups(flow, ready, {.from = positions, .commit = true}, with_cuts(state, {}), report);
      !moved)
    co_return moved;
  std::set<std::string> names;
  for (const Uuid id : ready.here) names.insert(state.topics.at(id).name);
  if (const auto granted = co_await mirror::grant_writers(flow, std::move(names)); !granted)
    report.problems.push_back(notice_of(granted.error(), mirror::Side::target));
  if (report.problems.size() > problems) co_return {};

  offsets::Entries entries;
  for (const Uuid id : ready.here) {
    offsets::Standing standing = state.standing(id);
    standing.finished = true;
    entries.push_back(offsets::Standings::put(id, standing));
  }
  co_return co_await record(flow, std::move(entries));
}

}  // namespace antipode::failover
