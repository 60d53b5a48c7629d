#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "failover/turnaround.h"
#include "mirror/flow.h"

// Stranded records are those on the old source past the cut. `flow` is the old direction.
namespace antipode::failover {

[[nodiscard]] inline std::string stranded_topic(const std::string& mirror) { return mirror + ".stranded"; }

// The committed records among each log's stranded offsets. It leaves out logs that have none.
Task<Result<std::map<PartitionId, std::int64_t>>> count_stranded(mirror::Flow& flow, std::vector<OldLog> logs);

// Copies them to the same partition of TOPIC.stranded on the target,  once however often it runs.
Task<Result<>> save_stranded(mirror::Flow& flow, std::vector<OldLog> logs);

}  // namespace antipode::failover
