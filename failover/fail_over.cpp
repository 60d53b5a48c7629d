#include <fmt/format.h>

#include "failover/commands.h"
#include "failover/handover.h"
#include "failover/phases.h"

namespace antipode::failover {
namespace {

// The source is taken for dead, and is asked only in case it has something to add.
constexpr Duration source_patience = 1s;

Task<Result<Failures>> cut(Handover& handover) {
  mirror::Flow& flow = handover.flow;
  Selection& selection = handover.selection;
  if (auto announced =
          co_await announce(handover.directions, flow, selection, Phase::failing_over, handover.report.warnings);
      !announced)
    co_return fail(announced.error());
  handover.report.changed = true;
  const auto partitions = partitions_of(flow.state(), uncut(flow.state(), selection));
  KnownEnds ends = co_await known_ends(flow, partitions);
  auto failures = co_await cut_partitions(flow, partitions, std::move(ends));
  if (!failures) co_return failures;
  if (auto confirmed = co_await confirm(flow, selection, Phase::failed_over); !confirmed)
    co_return fail(confirmed.error());
  co_return failures;
}

}  // namespace

Task<Result<Report>> fail_over(mirror::Directions& directions, Request request) {
  auto handover = co_await Handover::begin(directions, request, source_patience);
  if (!handover) co_return fail(handover.error());
  if (handover->needs_cut() && !handover->flow.source_away()) {
    handover->report.warnings.push_back(fmt::format(
        "'{}' still answers; `antipode promote` waits until nothing is left behind", handover->report.from));
  }
  const PositionsFrom positions = request.latest_positions ? PositionsFrom::latest : PositionsFrom::fallback;
  Result<> outcome;
  if (request.dry_run) {
    outcome = co_await handover->rehearse({.from = positions});
  } else {
    Result<Failures> failures;
    if (handover->needs_cut()) failures = co_await cut(*handover);
    if (!failures) co_return fail(failures.error());
    outcome = co_await handover->finish(positions, *failures);
  }
  co_return outcome.transform([&] { return std::move(handover->report); });
}

}  // namespace antipode::failover
