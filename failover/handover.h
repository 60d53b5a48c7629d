#pragma once

#include "failover/cut.h"
#include "failover/move_groups.h"
#include "failover/report.h"
#include "failover/selection.h"

// What `promote`, `failover` and `drill` have in common: the target of one direction takes over some topics.
namespace antipode::failover {

struct Handover {
  mirror::Directions& directions;
  mirror::Flow& flow;
  Selection selection;
  Report report;

  // Attaches the direction whose target is `request.to`, and chooses the topics.
  static Task<Result<Handover>> begin(mirror::Directions& directions, const Request& request, Duration source_patience);

  // Whether a cut is yet to be recorded.
  [[nodiscard]] bool needs_cut() const;
  // Adds the selected topics and their partitions to the report. `ends` are for those without a cut.
  void describe(KnownEnds ends, const Failures& failures = {});
  // Says what a handover would do now, and changes nothing.
  Task<Result<>> rehearse(GroupOrder order);
  // Opens the topics that have been cut to their clients, and moves their groups. Does nothing where that is done.
  Task<Result<>> finish(PositionsFrom positions, const Failures& failures = {});
};

}  // namespace antipode::failover
