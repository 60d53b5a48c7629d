#pragma once

#include <vector>

#include "failover/selection.h"
#include "offsets/handover.h"

// The journal's steps from mirroring to a cut. Each can be repeated.
namespace antipode::failover {

using Phase = offsets::Standing::Phase;

[[nodiscard]] std::string_view phase_name(const offsets::Standing& standing);
// The selected topics that have no final cut yet.
[[nodiscard]] std::vector<Uuid> uncut(const offsets::FlowState& state, const Selection& selection);

// The topics on the file's target that the way back would choose by name, and that are not this flow's mirrors.
[[nodiscard]] offsets::Entries note_bystanders(mirror::Flow& flow);

// Stops the workers, once they read it. Brings `selection` up to date: a worker may have added a topic meanwhile, and
// one that never got a mirror has nothing to cut.
Task<Result<>> announce(mirror::Directions& directions, mirror::Flow& flow, Selection& selection, Phase intent,
                        std::vector<std::string>& warnings);
// Takes back a promotion's intent and its cuts, so that mirroring goes on.
Task<Result<>> withdraw(mirror::Flow& flow, const Selection& selection);
// Makes the cut final for those topics whose partitions all have one.
Task<Result<>> confirm(mirror::Flow& flow, const Selection& selection, Phase phase);

}  // namespace antipode::failover
