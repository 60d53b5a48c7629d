#pragma once

#include <optional>
#include <string>

#include "mirror/directions.h"
#include "mirror/translate.h"

// Moves a group against the flow: one that has been reading the mirrors goes to the topics themselves.
namespace antipode::mirror {

// Each position's `source` is where the group is on the flow's target, and its `target` the same on the flow's source.
// Waits `patience` at most for the journal to have the records that the group has read.
Task<Result<GroupTranslation>> translate_group_back(Flow& flow, std::string group, Duration patience);
// Commits them on the flow's source, unless the group is in use there.
Task<Result<>> commit_group_back(Directions& directions, Flow& flow, std::string group,
                                 const GroupTranslation& translation);

}  // namespace antipode::mirror
