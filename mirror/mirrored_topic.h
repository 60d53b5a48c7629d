#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "cluster/transport.h"
#include "offsets/records.h"

namespace antipode::mirror {

// A topic that is ready to be copied, or known not to be.
struct MirroredTopic {
  Uuid id;
  std::string name;
  Uuid target_id;
  std::string target_name;
  std::int32_t partitions = 0;
  bool continues = false;
  cluster::TargetLimits limits;
  std::optional<std::int64_t> tombstone_life_ms;
  bool source_gone = false;
  std::optional<offsets::Problem> blocked;  // Parks all of its partitions.

  [[nodiscard]] cluster::Place source(std::int32_t partition) const { return {name, {id, partition}}; }
  [[nodiscard]] cluster::Place target(std::int32_t partition) const { return {target_name, {target_id, partition}}; }
};

using MirroredTopics = std::map<Uuid, MirroredTopic>;

}  // namespace antipode::mirror
