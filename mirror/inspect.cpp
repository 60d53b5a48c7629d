#include "mirror/inspect.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cluster/logs.h"
#include "mirror/topic_plan.h"

namespace antipode::mirror {
namespace {

constexpr Duration source_patience = 2s;
constexpr Duration catch_up_patience = 30s;
constexpr Duration catch_up_poll = 100ms;
// Waiting does not mend these.
constexpr std::array<std::string_view, 3> lasting{"group_diverged", "move_unfinished", "both_ways"};

Task<Observations> observe_source(Flow& flow) {
  Observations seen;
  const cluster::Metadata& metadata = flow.source().metadata();
  const bool reached = !metadata.brokers.empty();
  if (reached) seen.warnings = unmatched_entries(flow.config(), metadata);
  std::vector<cluster::Place> places;
  for (const auto& [id, topic] : flow.state().topics) {
    if (flow.state().standing(id).reversed()) continue;
    if (reached && metadata.topic(topic.name) == nullptr) seen.deleted_topics.insert(id);
    for (std::int32_t partition = 0; partition < topic.partitions; ++partition)
      places.push_back({topic.name, {id, partition}});
  }

  cluster::Offsets ends;
  cluster::Offsets stable_ends;
  TaskGroup asking(flow.loop());
  // In this order, a record written between the two cannot look like an open transaction.
  asking.spawn(list_offsets(flow.source(), places, cluster::OffsetQuery::end(), source_patience), ends);
  asking.spawn(list_offsets(flow.source(), places, cluster::OffsetQuery::stable_end(), source_patience), stable_ends);
  co_await asking.join();
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (ends[i] && stable_ends[i]) {
      seen.ends[places[i].id] = {{*ends[i]}, {*stable_ends[i]}};
    } else {
      const Error& error =
          reached || !flow.source_away() ? (ends[i] ? stable_ends[i] : ends[i]).error() : *flow.source_away();
      seen.troubles[places[i].id] = notice_of(error, Side::source);
    }
  }
  seen.now_ms = flow.loop().wall_ms();
  co_return seen;
}

Task<FlowStatus> inspect_journal(Flow& flow, std::optional<offsets::Notice> daemon_failure) {
  std::vector<offsets::Notice> problems;
  if (const auto attached = co_await flow.attach(Flow::Access::read); !attached) {
    problems.push_back(notice_of(attached.error(), flow.side_of(attached.error())));
    co_await flow.fall_back_on_index();
  }
  if (flow.source_away()) problems.push_back(notice_of(*flow.source_away(), Side::source));
  if (daemon_failure && !std::ranges::contains(problems, *daemon_failure))
    problems.push_back(std::move(*daemon_failure));
  const bool alive = co_await flow.worker_alive();

  Observations seen = co_await observe_source(flow);
  seen.worker_alive = alive;
  if (const auto* leader = flow.state().leader()) seen.report = leader->second;
  if (alive && problems.empty()) problems = seen.report->problems;
  seen.problems = std::move(problems);
  co_return judge(flow.config(), flow.state(), seen);
}

Error to_error(std::string where, const offsets::Notice& notice) {
  return {.what = notice.message, .fix = notice.fix, .where = std::move(where)};
}

// Follows a flow's status until each partition has reached the end that it had when first seen, or cannot.
class Chase {
 public:
  explicit Chase(std::string flow) : flow_(std::move(flow)) {}

  // True when there is nothing more to wait for.
  bool see(const FlowStatus& status) {
    blocker_.reset();
    failure_.reset();
    std::int64_t copied = 0;
    for (const PartitionStatus& one : status.partitions) {
      copied += one.source_position.value_or(0);
      if (one.source_end) goals_.try_emplace(one.at, *one.source_end);
      const bool waits_for_commit = one.problem && one.problem->cause == "open_transaction";
      const std::string where = fmt::format("{} {}", flow_, one.at);
      if (one.state == "parked") {
        failure_ = to_error(where, *one.problem);
      } else if (waits_for_commit || one.state == "promoted" ||
                 (goals_.contains(one.at) && one.source_position >= goals_.at(one.at))) {
        continue;
      } else if (one.state == "paused") {
        failure_ = {.what = "it is paused, with records still to copy",
                    .fix = fmt::format("`antipode resume {}`", flow_),
                    .where = where};
      } else {
        blocker_ = one.problem ? to_error(where, *one.problem) : Error{.what = "copying has stalled", .where = where};
      }
    }
    for (const offsets::Notice& notice : status.problems) {
      (std::ranges::contains(lasting, notice.cause) ? failure_ : blocker_) = to_error(flow_, notice);
    }
    advanced_ = std::exchange(copied_, copied) != copied;
    return !blocker_;
  }

  [[nodiscard]] bool advanced() const { return advanced_; }
  [[nodiscard]] const std::optional<Error>& blocker() const { return blocker_; }
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  std::string flow_;
  std::map<TopicPartition, std::int64_t> goals_;
  std::int64_t copied_ = -1;
  bool advanced_ = false;
  std::optional<Error> blocker_;
  std::optional<Error> failure_;
};

}  // namespace

Task<std::optional<FlowStatus>> inspect(const Supervisor& supervisor) {
  const auto shift = supervisor.shift();
  if (!shift) co_return std::nullopt;
  Flow& flow = shift->flow;
  // Just after the start, the flow would seem to have no topics.
  for (int wait = 0; wait < 100 && shift->worker && !shift->worker->settled_in(); ++wait)
    co_await flow.loop().sleep(20ms);
  Observations seen = co_await observe_source(flow);
  if (!shift->worker) co_return std::nullopt;
  seen.worker_alive = true;
  seen.report = shift->lease->report();
  seen.problems = shift->worker->problems();
  if (!shift->worker->settled_in())
    seen.problems.push_back({"starting", "the flow's topics are still being set up", "wait"});
  for (const auto& [topic_id, topic] : flow.state().topics) {
    for (PartitionId id{topic_id}; id.partition < topic.partitions; ++id.partition) {
      if (auto trouble = shift->worker->trouble(id)) seen.troubles.try_emplace(id, std::move(*trouble));
    }
  }
  co_return judge(flow.config(), flow.state(), seen);
}

Task<std::optional<FlowStatus>> inspect(const Supervisor& forward, const Supervisor& backward) {
  auto status = co_await inspect(forward);
  if (!status || backward.dormant()) co_return status;
  auto back = co_await inspect(backward);
  co_return back ? std::optional(combine(std::move(*status), std::move(*back))) : std::nullopt;
}

Task<FlowStatus> inspect(Directions& directions, std::optional<offsets::Notice> daemon_failure) {
  Flow& forward = directions.forward();
  FlowStatus status = co_await inspect_journal(forward, daemon_failure);
  // With the target away, the source may still hold the journal that is in force.
  const bool target_reached = !forward.target().metadata().brokers.empty();
  if (!forward.has_way_back() && (target_reached || forward.source_away())) co_return status;
  co_return combine(std::move(status), co_await inspect_journal(directions.backward(), {}));
}

Task<Result<>> catch_up(Loop& loop, const Supervisor& supervisor) {
  const std::string& name = supervisor.config().name;
  Chase chase(name);
  std::optional<std::int64_t> copied_ms;
  for (Time advanced_at = loop.now(); loop.now() - advanced_at < catch_up_patience;
       co_await loop.sleep(catch_up_poll)) {
    const auto status = co_await inspect(supervisor);
    if (!status) continue;
    if (!chase.see(*status)) {
      copied_ms.reset();
      if (chase.advanced()) advanced_at = loop.now();
    } else if (!copied_ms) {
      copied_ms = loop.wall_ms();
    } else if (const auto shift = supervisor.shift(); shift && shift->lease->report().groups_synced_ms >= *copied_ms) {
      co_return chase.failure() ? fail(*chase.failure()) : Result<>();
    }
  }
  if (supervisor.failure()) co_return fail(to_error(name, *supervisor.failure()));
  co_return fail(chase.blocker().value_or(
      Error{.what = copied_ms ? "the groups could not be synced" : "the flow did not start", .where = name}));
}

}  // namespace antipode::mirror
