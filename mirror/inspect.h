#pragma once

#include <optional>

#include "mirror/directions.h"
#include "mirror/status.h"
#include "mirror/supervisor.h"

// Looks at a flow and its source, for `status` and `run --until-caught-up`.
namespace antipode::mirror {

// As the daemon that runs the flow sees it. It never waits for the target. Nothing if this daemon does not run it.
Task<std::optional<FlowStatus>> inspect(const Supervisor& supervisor);

Task<std::optional<FlowStatus>> inspect(const Supervisor& forward, const Supervisor& backward);

// From the journals or, with a target away, from the index. They are not attached yet.
Task<FlowStatus> inspect(Directions& directions, std::optional<offsets::Notice> daemon_failure);

// Waits until all that the source now holds is copied and the groups have followed. Fails, once the rest is done, if
// some of it is parked, paused or stalled.
Task<Result<>> catch_up(Loop& loop, const Supervisor& supervisor);

}  // namespace antipode::mirror
