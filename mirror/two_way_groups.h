#pragma once

#include <map>
#include <span>
#include <string>

#include "config/config.h"
#include "mirror/group_plan.h"

// Decides about groups where records flow both ways between two clusters. `opposites` are the states of the flows
// from our target to our source. No I/O.
namespace antipode::mirror {

using Opposites = std::span<const offsets::FlowState* const>;

// A topic on our source that is an opposite flow's mirror.
struct Homeward {
  const offsets::FlowState* opposite;
  Uuid home;  // The topic on our target that it is a mirror of.
};
// Only those whose home topic has a name that `topics` chooses, so that one flow of several takes them. By their id.
[[nodiscard]] std::map<Uuid, Homeward> homeward_topics(const config::Flow& flow, const cluster::Metadata& source,
                                                       Opposites opposites);

// All that the opposite flows may have committed for a group on our source.
[[nodiscard]] offsets::OwnPositions committed_by(Opposites opposites, const std::string& group);

// Drops the topics in which the group is only where an opposite flow put it, since a position is never sent back.
// `before` and `after` are what `committed_by` gave on either side of the reading.
void drop_received(Positions& on_source, const offsets::OwnPositions& before, const offsets::OwnPositions& after);

// Positions in homeward topics become positions in their homes.
[[nodiscard]] offsets::SourcePositions to_journal(const Positions& on_source, const std::map<Uuid, Homeward>& homeward);

[[nodiscard]] OnTarget::Lead lead_of(const offsets::FlowState& state, Opposites opposites, const std::string& group,
                                     const Positions& on_target);

}  // namespace antipode::mirror
