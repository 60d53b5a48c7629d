#include "failover/comparison_plan.h"

#include <algorithm>
#include <limits>

namespace antipode::failover {
namespace {

using offsets::Run;

constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

// Where the other log goes on from, if `side` is read from `offset`. 0 if no mapped record is passed over.
std::int64_t across(const ComparisonPlan& plan, Side side, std::int64_t offset) {
  const auto first_from = [&](std::int64_t from) -> std::int64_t {
    if (side == Side::source) return plan.map.first_from(SourceOffset{from}).value_or({plan.confirmed_to.target}).value;
    return plan.map.first_from(TargetOffset{from}).value_or({plan.confirmed_to.source}).value;
  };
  return first_from(offset) == first_from(0) ? 0 : first_from(offset);
}

void skip_to(ComparisonPlan& plan, Side side, std::int64_t offset, std::string_view cause, Findings& findings) {
  OffsetRange& read = plan.read[side];
  if (!cause.empty()) findings.allow_unread(cause, side, {read.from, std::min(offset, read.to)});
  read.from = std::max(read.from, offset);
}

void stop_at_cut(ComparisonPlan& plan, const offsets::Cut& cut, Findings& findings) {
  findings.allow_unread("stranded", Side::source, {cut.source.offset.value, plan.read.source.to});
  plan.read.source.to = std::min(plan.read.source.to, cut.source.offset.value);
  plan.unshared.push_back({.on_target = true, .from = cut.first_new.value, .to = unbounded, .cause = "new"});
  const std::int64_t last_of_interest = std::max(cut.first_new.value, plan.confirmed_to.target);
  findings.allow_unread("new", Side::target, {last_of_interest, plan.read.target.to});
  plan.read.target.to = std::min(plan.read.target.to, last_of_interest);
}

// Crossed records are in another order than the rest, so each rising series of them is a pass of its own.
void add_crossed(std::vector<ComparisonPlan>& plans, const std::vector<Run>& crossed, SourceOffset since) {
  std::optional<Run> last;
  for (Run run : crossed) {
    plans.front().unshared.push_back({.from = run.source.value, .to = run.source.value + run.count});
    plans.front().unshared.push_back({.on_target = true, .from = run.target.value, .to = run.target.value + run.count});
    const std::int64_t skipped = std::clamp<std::int64_t>(since - run.source, 0, run.count);
    run = {run.source + skipped, run.target + skipped, run.count - skipped};
    if (run.count == 0) continue;
    const BySide<std::int64_t> first{run.source.value, run.target.value};
    if (!last || run.source < last->source + last->count || run.target < last->target + last->count) {
      plans.push_back({.logs = plans.front().logs,
                       .read = {{.from = first.source}, {.from = first.target}},
                       .confirmed_to = {unbounded, unbounded},
                       .unshared = {{.to = unbounded}, {.on_target = true, .to = unbounded}}});
    }
    ComparisonPlan& plan = plans.back();
    plan.map.add(run);
    for (const Side side : both_sides) {
      const OffsetRange retained = plan.logs[side].retained;
      plan.read[side] = {std::max(plan.read[side].from, retained.from), std::min(first[side] + run.count, retained.to)};
    }
    last = run;
  }
}

}  // namespace

MirrorSnapshot::MirrorSnapshot(const offsets::FlowState& state, PartitionId id) : unshared(unshared_ranges(state, id)) {
  if (const auto* found = state.progress_of(id)) progress = *found;
  if (const auto* found = state.starts.get(id)) start = *found;
  if (const auto* found = state.cuts.get(id)) cut = *found;
  if (const auto* found = state.crossings.get(id)) crossed = *found;
}

std::vector<ComparisonPlan> plan_comparison(MirrorSnapshot mirror, const BySide<LogFacts>& logs, SourceOffset since,
                                            Findings& findings) {
  ComparisonPlan plan{.logs = logs, .unshared = std::move(mirror.unshared)};
  if (mirror.progress) {
    plan.map = std::move(mirror.progress->map);
    plan.confirmed_to = {mirror.progress->checkpoint.source.offset.value, mirror.progress->checkpoint.target_end.value};
    mirror.start = mirror.progress->checkpoint.exact_from;
  }
  for (const Side side : both_sides) {
    const LogFacts& log = logs[side];
    plan.read[side] = {log.retained.from,
                       std::min(log.retained.to, std::max(log.end_at_start, plan.confirmed_to[side]))};
  }
  if (mirror.cut) {
    stop_at_cut(plan, *mirror.cut, findings);
  } else if (const std::int64_t lost = logs.source.retained.from - plan.confirmed_to.source;
             lost > 0 && mirror.progress) {
    findings.missing.add({{plan.confirmed_to.source, {}}, "expired before being copied", lost});
  }

  for (const Side side : both_sides)
    skip_to(plan, other(side), across(plan, side, logs[side].retained.from), "expired", findings);
  skip_to(plan, Side::source, mirror.start.value, "start", findings);
  // Unconfirmed records are paired by their order, so none of them may be passed over.
  const bool has_unconfirmed = plan.read.target.to > plan.confirmed_to.target;
  skip_to(plan, Side::source, has_unconfirmed ? std::min(since.value, plan.confirmed_to.source) : since.value, "",
          findings);
  skip_to(plan, Side::target, across(plan, Side::source, plan.read.source.from), "", findings);

  std::vector<ComparisonPlan> plans;
  plans.push_back(std::move(plan));
  add_crossed(plans, mirror.crossed, since);
  return plans;
}

}  // namespace antipode::failover
