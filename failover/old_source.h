#pragma once

#include <vector>

#include "failover/report.h"
#include "failover/turnaround.h"
#include "mirror/flow.h"

// Looks at the source of a direction that has been cut.
namespace antipode::failover {

// Every partition that the source has of these topics, once no transaction is open there.
Task<Result<std::vector<OldLog>>> survey_old_source(mirror::Flow& flow, std::vector<Uuid> topics,
                                                    const Request& request);

// An error that names those which have been written since the survey.
Task<Result<>> check_unwritten(mirror::Flow& flow, const std::vector<OldLog>& logs);

}  // namespace antipode::failover
