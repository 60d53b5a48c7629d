#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cluster/logs.h"
#include "failover/commands.h"
#include "failover/handover.h"
#include "failover/phases.h"
#include "failover/stillness.h"
#include "mirror/origin_reader.h"
#include "mirror/supervisor.h"
#include "mirror/topic_setup.h"

namespace antipode::failover {
namespace {

using Obstacle = Stillness::Obstacle;
using Obstacles = std::map<PartitionId, Obstacle>;

constexpr Duration look_period = 200ms;
constexpr Duration progress_period = 5s;

offsets::Notice explain(Obstacle obstacle, const std::string& partitions, const std::string& flow) {
  const std::string cause(name_of(obstacle));
  switch (obstacle) {
    case Obstacle::unreachable:
      return {"source_unreachable", "the source does not answer for " + partitions,
              "mend it, or use `antipode failover`"};
    case Obstacle::still_written:
      return {cause, "still being written: " + partitions, "stop their producers, and run this again"};
    case Obstacle::open_transaction:
      return {cause, "a transaction is open on " + partitions, "let its producer end it, and run this again"};
    case Obstacle::behind:
      return {cause, "not yet copied to the end: " + partitions, "see `antipode status`, or give a longer --timeout"};
    case Obstacle::parked:
      return {cause, "parked: " + partitions, "`antipode status` has the cause and the way out"};
    case Obstacle::paused:
      break;
  }
  return {cause, "paused, with records still to copy: " + partitions, fmt::format("`antipode resume {}`", flow)};
}

class Promotion {
 public:
  Promotion(Handover& handover, const Request& request)
      : handover_(handover),
        flow_(handover.flow),
        request_(request),
        stillness_(request.idle),
        deadline_(flow_.loop().now() + request.timeout) {}

  // False if it gave up, with the reasons in the report and the mirror running.
  Task<Result<bool>> run() {
    for (;;) {
      if (auto withdrawn = co_await withdraw(flow_, handover_.selection); !withdrawn) co_return fail(withdrawn.error());
      const auto still = co_await wait_until_still();
      if (!still || !*still) co_return still;
      const auto done = co_await cut();
      if (!done || *done) co_return done;
    }
  }

 private:
  [[nodiscard]] Time now() const { return flow_.loop().now(); }

  Task<Result<bool>> wait_until_still() {
    request_.progress(
        fmt::format("waiting for {} s without writes on '{}'", request_.idle / 1s, flow_.source().name()));
    co_await look();
    // With no daemon, the command copies the rest itself.
    std::optional<mirror::Supervisor> worker;
    if (!co_await flow_.worker_alive()) worker.emplace(flow_.environment(), flow_.config(), std::filesystem::path());
    const bool still = co_await watch();
    if (worker) co_await worker->stop();
    if (!still) give_up();
    co_return still;
  }

  Task<bool> watch() {
    const auto lasting = [](const auto& entry) { return entry.second >= Obstacle::parked; };
    for (Time told_at = now();; co_await flow_.loop().sleep(look_period)) {
      co_await look();
      if (obstacles_.empty() && stillness_.watched_long_enough(now()) && co_await has_every_topic()) co_return true;
      if (now() >= deadline_ || std::ranges::any_of(obstacles_, lasting)) co_return false;
      if (now() - told_at < progress_period) continue;
      told_at = now();
      for (const offsets::Notice& notice : notices()) request_.progress(notice.message);
    }
  }

  // Goes by the source's metadata, which may have partitions that no worker has seen yet.
  Task<> look() {
    co_await flow_.source().refresh();
    if (auto selection = select_topics(handover_.directions, flow_, request_.topics);
        selection && flow_.state().running({}))
      handover_.selection = std::move(*selection);
    std::vector<cluster::Place> places;
    for (const Uuid id : uncut(flow_.state(), handover_.selection)) {
      for (cluster::Place& place : mirror::places_of(flow_.source(), flow_.state().topics.at(id).name)) {
        place.id.topic = id;  // A topic that was created again then fails, and is parked.
        places.push_back(std::move(place));
      }
    }
    const auto stable_ends = co_await list_offsets(flow_.source(), places, cluster::OffsetQuery::stable_end());
    const std::int64_t asked_ms = flow_.loop().wall_ms();
    const auto ends = co_await list_offsets(flow_.source(), places, cluster::OffsetQuery::end());
    for (std::size_t i = 0; i < places.size(); ++i) {
      const bool answered = ends[i] && stable_ends[i];
      stillness_.see(places[i].id,
                     answered ? std::optional(Stillness::Log{{*ends[i]}, {*stable_ends[i]}}) : std::nullopt, now());
      names_[places[i].id] = {places[i].topic, places[i].id.partition};
      if (answered) ends_[places[i].id] = {{*ends[i]}, asked_ms};
    }
    obstacles_ = stillness_.obstacles(flow_.state(), now());
  }

  // A topic that was created a moment ago has no mirror yet.
  Task<bool> has_every_topic() {
    unmirrored_.clear();
    if (!handover_.selection.whole) co_return true;
    mirror::OriginReader reader(flow_.source());
    const auto origins = co_await reader.read();
    co_await flow_.target().refresh();
    for (const auto& [name, plan] : plan_topics(flow_.config(), flow_.state(), flow_.source().metadata(),
                                                flow_.target().metadata(), origins.value_or(mirror::Origins{}))) {
      if (plan.mirrored() && plan.record.target_id.nil()) unmirrored_.push_back(name);
    }
    const bool all_there = unmirrored_.empty();
    co_return all_there;
  }

  // False if the source was written meanwhile.
  Task<Result<bool>> cut() {
    Selection& selection = handover_.selection;
    if (auto announced =
            co_await announce(handover_.directions, flow_, selection, Phase::promoting, handover_.report.warnings);
        !announced)
      co_return fail(announced.error());
    const auto failures =
        co_await cut_partitions(flow_, partitions_of(flow_.state(), uncut(flow_.state(), selection)), ends_);
    if (!failures) co_return fail(failures.error());
    if (!failures->empty()) {
      const auto withdrawn = co_await withdraw(flow_, selection);
      const auto& [id, why] = *failures->begin();
      co_return fail(withdrawn ? Error{.what = fmt::format("{} could not be fenced, so nothing has changed: {}",
                                                           names_[id], why.what),
                                       .fix = fmt::format("mend '{}', and run this again", flow_.target().name())}
                               : withdrawn.error());
    }
    co_await look();
    if (!obstacles_.empty() || !stillness_.watched_long_enough(now())) co_return false;
    const auto confirmed = co_await confirm(flow_, selection, Phase::promoted);
    co_return confirmed.transform([] { return true; });
  }

  [[nodiscard]] std::vector<offsets::Notice> notices() const {
    std::map<Obstacle, std::vector<std::string>> partitions;
    for (const auto& [id, obstacle] : obstacles_) partitions[obstacle].push_back(format_as(names_.at(id)));
    std::vector<offsets::Notice> notices;
    for (auto& [obstacle, names] : partitions) {
      std::ranges::sort(names);
      notices.push_back(explain(obstacle, listed(names), flow_.config().name));
    }
    if (notices.empty() && !unmirrored_.empty()) notices.push_back(explain(Obstacle::behind, listed(unmirrored_), ""));
    return notices;
  }

  void give_up() {
    Report& report = handover_.report;
    handover_.describe(ends_);
    report.warnings.clear();
    std::map<TopicPartition, std::string_view> states;
    for (const auto& [id, obstacle] : obstacles_) states[names_.at(id)] = name_of(obstacle);
    for (PartitionReport& partition : report.partitions) {
      if (states.contains(partition.at)) partition.state = states.at(partition.at);
    }
    report.problems.append_range(notices());
    if (report.problems.empty())
      report.problems.push_back({"timed_out", "the time ran out before --idle had passed", "give a longer --timeout"});
  }

  Handover& handover_;
  mirror::Flow& flow_;
  const Request& request_;
  Stillness stillness_;
  Time deadline_;
  std::map<PartitionId, TopicPartition> names_;
  KnownEnds ends_;
  Obstacles obstacles_;
  std::vector<std::string> unmirrored_;
};

Result<> check_plannable(const Handover& handover) {
  mirror::Flow& flow = handover.flow;
  const std::string failover = fmt::format("`antipode failover {} --to {}`", flow.config().name, handover.report.to);
  if (std::ranges::any_of(handover.selection.here,
                          [&](Uuid id) { return flow.state().standing(id).phase == Phase::failing_over; }))
    return fail("a failover has begun and is not finished", fmt::format("run {} again", failover));
  if (!flow.source_away()) return {};
  return fail(flow.source_away()->what, fmt::format("a promotion needs the source; if it is gone, run {}", failover));
}

}  // namespace

Task<Result<Report>> promote(mirror::Directions& directions, Request request) {
  auto handover = co_await Handover::begin(directions, request, mirror::Flow::source_patience);
  if (!handover) co_return fail(handover.error());
  if (handover->needs_cut()) {
    if (auto plannable = check_plannable(*handover); !plannable) co_return fail(plannable.error());
  }
  if (handover->needs_cut() && !request.dry_run) {
    const auto done = co_await Promotion(*handover, request).run();
    if (!done) co_return fail(done.error());
    if (!*done) co_return std::move(handover->report);
    handover->report.changed = true;
  }
  auto last_step =
      request.dry_run ? handover->rehearse({.from = PositionsFrom::source}) : handover->finish(PositionsFrom::source);
  const Result<> outcome = co_await last_step;
  co_return outcome.transform([&] { return std::move(handover->report); });
}

}  // namespace antipode::failover
