#pragma once

#include "failover/report.h"
#include "mirror/directions.h"

// Changes sides. `directions` is not attached yet. Each can be killed and run again. An error means that it could not
// go on; what it could do only in part is among the report's problems.
namespace antipode::failover {

// Waits until writers have stopped and all is copied, then hands the topics to `request.to`.
Task<Result<Report>> promote(mirror::Directions& directions, Request request);
// The same at once, and without the source.
Task<Result<Report>> fail_over(mirror::Directions& directions, Request request);
// Mirrors topics that have been handed over into `request.to`, from their cut.
Task<Result<Report>> reverse(mirror::Directions& directions, Request request);
// Says what `fail_over` would do now in each direction, and whether that is good enough. It writes nothing.
Task<Result<Report>> drill(mirror::Directions& directions, Request request);

}  // namespace antipode::failover
