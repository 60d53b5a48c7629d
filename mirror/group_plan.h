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
// Those in `mirrors`, and in the homes that the group has a position for.
[[nodiscard]] Positions positions_on_target(const offsets::FlowState& state, const cluster::Commits& commits,
                                            const TopicIds& mirrors, const offsets::SourcePositions& on_source);
[[nodiscard]] offsets::OwnPositions as_own(const Positions& on_target);
void add_own(offsets::OwnPositions& ours, const offsets::OwnPositions& more);

// A group as it is on the target, in this flow's mirrors.
struct OnTarget {
  // Which way the group follows, where another flow mirrors the opposite way.
  enum class Lead : std::uint8_t {
    ours,
    opposite,     // That flow carries the group's positions.
    handed_over,  // It did, and the group has moved since: its positions here are those that it left behind.
  };
  Positions positions;
  bool has_members = false;
  bool watched = false;  // Both sides were last read moments ago, so changes on both happened at about one time.
  bool source_returned = false;  // What has changed on the source may be from before it went away.
  Lead lead = Lead::ours;
};

// The partition on the target that a journalled position belongs in. Nothing if there is none.
[[nodiscard]] std::optional<cluster::Place> target_of(const offsets::FlowState& state, PartitionId id);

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

// `on_target` is nothing if the target's groups are to be left untouched. Positions in topics that have ended are kept,
// and not committed.
[[nodiscard]] GroupPlan plan_group(const offsets::FlowState& state, const std::string& group,
                                   offsets::SourcePositions on_source, const std::optional<OnTarget>& on_target);

}  // namespace antipode::mirror
