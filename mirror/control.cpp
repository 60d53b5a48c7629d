#include "mirror/control.h"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/lease.h"
#include "mirror/translate.h"

namespace antipode::mirror {
namespace {

using offsets::Problem;
using offsets::Remedy;

constexpr Duration write_patience = 30s;
constexpr Duration remedy_patience = 10s;

bool covers(const Scope& scope, const TopicPartition& at) {
  return scope.topic.value_or(at.topic) == at.topic && scope.partition.value_or(at.partition) == at.partition;
}

Result<> check_scope(Flow& flow, const Scope& scope) {
  if (!scope.topic) return {};
  std::int32_t partitions = 0;
  if (const auto* topic = flow.state().topic_named(*scope.topic)) partitions = topic->second.partitions;
  const cluster::TopicInfo* info = flow.source().metadata().topic(*scope.topic);
  if (info != nullptr && flow.config().choose_topic(*scope.topic).chosen()) {
    partitions = std::max(partitions, static_cast<std::int32_t>(info->partitions.size()));
  }
  return check_partition(flow.config().name, {*scope.topic, scope.partition.value_or(0)}, partitions);
}

// The scope's own record replaces those of all narrower scopes.
offsets::Entries set_paused(const offsets::FlowState& state, const Scope& scope, bool paused) {
  offsets::Entries entries;
  for (const auto& [at, was] : state.pauses) {
    if (covers(scope, at)) entries.push_back(offsets::Pauses::remove(at));
  }
  entries.push_back(offsets::Pauses::put({scope.topic.value_or(""), scope.partition.value_or(-1)}, paused));
  return entries;
}

bool suits(Remedy remedy, Problem::Kind kind) {
  if (remedy == Remedy::restart) return kind == Problem::Kind::source_recreated || kind == Problem::Kind::target_lost;
  return remedy == Remedy::retry || kind != Problem::Kind::source_recreated;
}

Task<Result<bool>> order(Flow& flow, offsets::Entries entries) {
  const auto end = co_await write_order(flow, std::move(entries));
  if (!end) co_return fail(end.error());
  const auto* leader = flow.state().leader();
  if (leader == nullptr || leader->second.stopped) co_return false;
  co_return co_await flow.journal().changed().wait_for(cluster::Lease::term / 2, [&] {
    const auto* now = flow.state().leader();
    return now != nullptr && now->second.obeyed_offset >= *end;
  });
}

template <class Give>
Task<Result<Ordered>> in_each_direction(Directions& directions, Scope scope, Give give) {
  std::vector<Flow*> flows = directions.in_use();
  if (scope.topic) {
    const auto carrier = directions.carrying(*scope.topic);
    flows = {carrier.flow};
    scope.topic = carrier.topic;
  }
  Ordered all{.obeyed = true};
  for (Flow* flow : flows) {
    const Result<Ordered> one = co_await give(*flow, scope);
    if (!one) co_return one;
    all.obeyed = all.obeyed && one->obeyed;
    all.unparked.append_range(one->unparked);
  }
  co_return all;
}

}  // namespace

Task<Result<Ordered>> pause(Directions& directions, Scope scope) {
  return in_each_direction(directions, std::move(scope), [](Flow& flow, const Scope& own) { return pause(flow, own); });
}

Task<Result<Ordered>> resume(Directions& directions, Scope scope, Remedy remedy) {
  return in_each_direction(directions, std::move(scope),
                           [remedy](Flow& flow, const Scope& own) { return resume(flow, own, remedy); });
}

Task<Result<std::int64_t>> write_order(Flow& flow, offsets::Entries entries) {
  cluster::JournalWriter& writer = flow.journal().writer();
  const auto end = co_await within(flow.loop(), write_patience, writer.written(writer.append(std::move(entries))));
  if (end) co_return *end;
  co_return fail(fmt::format("'{}' did not confirm the change: {}", flow.target().name(),
                             writer.trouble().value_or(Error{.what = "no answer"}).what),
                 "run the command again");
}

Task<Result<Ordered>> pause(Flow& flow, Scope scope) {
  if (auto valid = check_scope(flow, scope); !valid) co_return fail(valid.error());
  const auto obeyed = co_await order(flow, set_paused(flow.state(), scope, true));
  co_return obeyed.transform([](bool at_once) { return Ordered{.obeyed = at_once}; });
}

Task<Result<Ordered>> resume(Flow& flow, Scope scope, Remedy remedy) {
  if (auto valid = check_scope(flow, scope); !valid) co_return fail(valid.error());
  const offsets::FlowState& state = flow.state();
  offsets::Entries entries = set_paused(state, scope, false);
  Ordered ordered;
  std::optional<Error> unsuited;
  for (const auto& [id, problem] : state.problems) {
    const offsets::TopicRecord* topic = state.topics.get(id.topic);
    if (topic == nullptr || !state.running(id.topic) || !covers(scope, {topic->name, id.partition})) continue;
    const TopicPartition at{topic->name, id.partition};
    if (suits(remedy, problem.kind)) {
      entries.push_back(offsets::Remedies::put({id, problem.id}, remedy));
      ordered.unparked.push_back(at);
    } else {
      unsuited = {.what = fmt::format("{} does not apply to {}: {}",
                                      remedy == Remedy::accept ? "--accept" : "--restart", at, problem.message),
                  .fix = notice_of(problem, flow.config().name, at).fix};
    }
  }
  if (unsuited && ordered.unparked.empty()) co_return fail(*unsuited);

  const auto obeyed = co_await order(flow, std::move(entries));
  if (!obeyed) co_return fail(obeyed.error());
  ordered.obeyed = *obeyed;
  if (ordered.obeyed)
    co_await flow.journal().changed().wait_for(remedy_patience, [&] { return state.remedies.empty(); });
  co_return ordered;
}

Task<Result<>> reclaim_group(Flow& flow, std::string group) {
  cluster::GroupAdmin admin(flow.target());
  const auto on_target = co_await read_on_target(flow, admin, group);
  if (!on_target) co_return fail(on_target.error());
  if (on_target->positions.empty() && !flow.state().groups.contains(group)) {
    co_return fail(fmt::format("flow '{}' knows no group '{}'", flow.config().name, group),
                   "`antipode status --groups` lists them");
  }
  const auto end =
      co_await write_order(flow, {offsets::Claims::put({group, flow.loop().wall_ms()}, as_own(on_target->positions))});
  if (!end) co_return fail(end.error());
  if (flow.state().all_ended() || !co_await flow.worker_alive()) co_return {};
  co_await flow.journal().changed().wait_for(cluster::Lease::term / 2, [&] {
    const offsets::GroupRecord* record = flow.state().groups.get(group);
    using State = offsets::GroupRecord::State;
    return record == nullptr || (record->state != State::diverged && record->state != State::moved);
  });
  co_return {};
}

}  // namespace antipode::mirror
