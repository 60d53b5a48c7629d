#include "failover/cut.h"

#include <algorithm>
#include <set>

#include "failover/selection.h"
#include "mirror/group_plan.h"
#include "mirror/topic_settings.h"

namespace antipode::failover {
namespace {

using offsets::Problem;

// Without a sign of progress.
constexpr Duration patience = 30s;
// A sink tells nobody of its troubles.
constexpr Duration look_period = 200ms;

// Takes the partitions as a worker would, through a Sink of its own, so that every transport ends a mirror alike.
class Cutter final : private cluster::Sink::Listener {
 public:
  Cutter(mirror::Flow& flow, KnownEnds known)
      : flow_(flow),
        known_(std::move(known)),
        lease_(flow.journal()),
        progressed_(flow.loop()),
        sink_(flow.make_sink(lease_, *this)) {}

  Task<Failures> run(const std::vector<PartitionId>& partitions) {
    for (const PartitionId id : partitions) {
      if (flow_.state().cuts.contains(id)) continue;
      const Problem* parked = flow_.state().problems.get(id);
      const bool lost = parked != nullptr && parked->kind == Problem::Kind::target_lost && !parked->whole_topic;
      open(id, lost ? std::optional(*parked) : std::nullopt);
    }
    Loop& loop = flow_.loop();
    for (Time progressed_at = loop.now(); !all_refused() && loop.now() - progressed_at < patience;) {
      const std::size_t before = waiting_.size();
      co_await progressed_.wait_for(look_period);
      if (waiting_.size() < before) progressed_at = loop.now();
    }
    for (const PartitionId id : waiting_)
      failures_[id] = sink_->trouble(id).value_or(Error{.what = "the target did not answer in time"});
    co_return std::move(failures_);
  }

 private:
  // Also true once none is waiting.
  [[nodiscard]] bool all_refused() const {
    return std::ranges::all_of(waiting_, [this](PartitionId id) {
      const auto trouble = sink_->trouble(id);
      return trouble && trouble->code != 0 && trouble->outcome == Outcome::refused;
    });
  }

  void open(PartitionId id, std::optional<Problem> overcome) {
    const offsets::FlowState& state = flow_.state();
    const SourceOffset* start = state.starts.get(id);
    waiting_.insert(id);
    sink_->open(id, *mirror::target_of(state, id),
                {.start = start != nullptr ? *start : SourceOffset{},
                 .adopt = state.topics.at(id.topic).continues,
                 .overcome = std::move(overcome),
                 .remedy = offsets::Remedy::accept,
                 .cutting = [this, id](const offsets::Progress& progress, std::optional<TargetOffset> stranger) {
                   return cut(id, progress.checkpoint, stranger);
                 }});
    sink_->set_limits(id, mirror::limits_of({}));
  }

  [[nodiscard]] offsets::Entries cut(PartitionId id, const offsets::Checkpoint& checkpoint,
                                     std::optional<TargetOffset> stranger) {
    // The first recorded cut stands.
    if (flow_.state().cuts.contains(id)) return {};
    const KnownEnd known = known_[id];
    offsets::Cut cut{.source = checkpoint.source,
                     .first_new = stranger.value_or(checkpoint.target_end),
                     .has_strangers = stranger.has_value(),
                     .known_end = known.end.value < 0 ? known.end : std::max(known.end, checkpoint.source.offset),
                     .known_ms = known.at_ms};
    const bool unplanned = flow_.state().standing(id.topic).phase == offsets::Standing::Phase::failing_over;
    if (flow_.config().target.local && unplanned && !stranger)
      cut.first_new = cut.first_new + std::max<std::int64_t>(0, known.end - cut.source.offset) + offset_margin;
    return {offsets::Cuts::put(id, cut)};
  }

  void finish(PartitionId id) {
    sink_->close(id);
    waiting_.erase(id);
    progressed_.notify();
  }

  void on_opened(PartitionId id, offsets::SourcePosition /*from*/) override { finish(id); }
  void on_interrupted(PartitionId /*id*/) override {}
  void on_progress(PartitionId /*id*/) override {}

  // What would park a worker must not hold up a failover: it cuts at the last record that is surely there.
  void on_sink_problem(PartitionId id, Problem problem) override {
    if (overcome_.insert({id, problem.kind}).second) {
      open(id, std::move(problem));
    } else {
      failures_[id] = {.what = problem.message};
      finish(id);
    }
  }

  mirror::Flow& flow_;
  KnownEnds known_;
  cluster::Lease lease_;
  std::set<PartitionId> waiting_;
  std::set<std::pair<PartitionId, Problem::Kind>> overcome_;
  Failures failures_;
  Signal progressed_;
  std::unique_ptr<cluster::Sink> sink_;
};

}  // namespace

Task<Result<Failures>> cut_partitions(mirror::Flow& flow, std::vector<PartitionId> partitions, KnownEnds known) {
  Cutter cutter(flow, std::move(known));
  Failures failures = co_await cutter.run(partitions);
  if (auto written = co_await record(flow, {}); !written) co_return fail(written.error());
  for (const PartitionId id : partitions) {
    if (!flow.state().cuts.contains(id)) failures.try_emplace(id, Error{.what = "its cut was not recorded"});
  }
  co_return failures;
}

}  // namespace antipode::failover
