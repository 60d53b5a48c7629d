#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "cluster/group_admin.h"
#include "offsets/flow_state.h"

// Decides whether and where a consumer group is moved on the target. No I/O.
namespace antipode::mirror {

using TopicIds = std::map<std::string, Uuid>;
using Positions = std::map<PartitionId, cluster::Commit>;

// Leaves out other topics.
[[nodiscard]] Positions by_id(const cluster::Commits& commits, const TopicIds& ids);
[[nodiscard]] offsets::OwnPositions as_own(const Positions& on_target);
void add_own(offsets::OwnPositions& ours, const offsets::OwnPositions& more);

// A group as it is on the target, in this flow's mirrors.
struct OnTarget {
  Positions positions;
  bool has_members = false;
  bool watched = false;  // Both sides were last read moments ago, so changes on both happened at about one time.
};

// Where a source position belongs on the target. Nothing while the mirror is not there to be read.
[[nodiscard]] std::optional<offsets::Translation<TargetOffset>> place_on_target(const offsets::FlowState& state,
                                                                                PartitionId id, SourceOffset position);

// Whether we may replace all of these: each is a commit that we journalled, or a baseline.
[[nodiscard]] bool all_ours(const offsets::FlowState& state, const std::string& group, const Positions& on_target);

struct GroupPlan {
  offsets::GroupRecord announced;  // Journal this before committing.
  cluster::Commits commits;
  offsets::GroupRecord done;  // And this afterwards.
};

// `on_target` is nothing if the target's groups are to be left untouched.
[[nodiscard]] GroupPlan plan_group(const offsets::FlowState& state, const std::string& group,
                                   std::map<PartitionId, offsets::GroupPosition> on_source,
                                   const std::optional<OnTarget>& on_target);

}  // namespace antipode::mirror
