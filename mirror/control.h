#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mirror/directions.h"

// Changes a flow by writing to its journal. `flow` is attached, with a journal.
namespace antipode::mirror {

// The whole flow, one topic, or one partition.
struct Scope {
  std::optional<std::string> topic;
  std::optional<std::int32_t> partition;
};

struct Ordered {
  bool obeyed = false;  // By a running daemon. Otherwise the next one to start obeys.
  std::vector<TopicPartition> unparked;
};

Task<Result<Ordered>> pause(Flow& flow, Scope scope);
Task<Result<Ordered>> resume(Flow& flow, Scope scope, offsets::Remedy remedy);
// The same, in the direction that carries the scope's topic, or without one in each direction that is in use.
Task<Result<Ordered>> pause(Directions& directions, Scope scope);
Task<Result<Ordered>> resume(Directions& directions, Scope scope, offsets::Remedy remedy);
// Makes the group's present positions on the target ours, so that it follows the source again.
Task<Result<>> reclaim_group(Flow& flow, std::string group);

// Writes the entries, giving up if the target does not take them soon. Gives an offset past them.
Task<Result<std::int64_t>> write_order(Flow& flow, offsets::Entries entries);

}  // namespace antipode::mirror
