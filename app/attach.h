#pragma once

#include <string>

#include "mirror/directions.h"

// How commands reach a flow that may have been reversed, or whose target may be away.
namespace antipode::app {

// With the target away, it falls back on this host's index.
Task<Result<>> attach_for_reading(mirror::Directions& directions);
// With the file's target away, what has been reversed can still be changed.
Task<Result<>> attach_for_changing(mirror::Directions& directions, mirror::Flow::Access access);

// Gives `flow`, having said on stderr if it is the way back.
mirror::Flow& announce(mirror::Flow& flow);
// The first direction in use that has positions of the group, or else the first in use.
mirror::Flow& direction_of(mirror::Directions& directions, const std::string& group);

}  // namespace antipode::app
