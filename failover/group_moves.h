#pragma once

#include <optional>
#include <set>
#include <string>

#include "failover/known_ends.h"
#include "failover/report.h"
#include "mirror/group_plan.h"

// Decides where a group resumes when its topics change sides. No I/O.
namespace antipode::failover {

struct GroupStart {
  offsets::SourcePositions chosen;  // To resume from.
  offsets::SourcePositions latest;
};

// From the journal alone, in `topics`. By default, the newest positions for which all then on the source has arrived.
[[nodiscard]] GroupStart journalled_start(const offsets::FlowState& state, const std::string& group,
                                          const std::set<Uuid>& topics, bool latest);

struct GroupMove {
  GroupReport report;
  offsets::OwnPositions claim;  // Journal this before committing.
  cluster::Commits commits;
};

[[nodiscard]] GroupMove plan_move(const offsets::FlowState& state, const std::string& group, const GroupStart& start,
                                  const mirror::OnTarget& on_target, const KnownEnds& ends);

}  // namespace antipode::failover
