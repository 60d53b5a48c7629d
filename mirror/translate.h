#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/group_admin.h"
#include "mirror/flow.h"
#include "mirror/group_plan.h"

// Answers `translate`. Topics go by their source names.
namespace antipode::mirror {

struct Translated {
  TopicPartition at;  // On the side that the answer is for.
  std::int64_t offset = 0;
  bool exact = false;
};

// An error that says what to do, unless `at` is one of a topic's `partitions`. With none, the topic is not mirrored.
Result<> check_partition(const std::string& flow, const TopicPartition& at, std::int32_t partitions);

// With `reverse`, `offset` is on the target and the answer on the source.
Result<Translated> translate(const std::string& flow, const offsets::FlowState& state, const TopicPartition& at,
                             std::int64_t offset, bool reverse);

// Asks the target where these mirrors start, which a state that was only read from the journal does not know.
Task<> learn_log_starts(Flow& flow, std::vector<PartitionId> partitions);

struct GroupTranslation {
  struct Position {
    PartitionId id;
    offsets::GroupPosition source;
    Translated target;
    bool reached = false;  // The mirror has come this far.
  };
  std::vector<Position> positions;
};

// From the source if it answers, and otherwise from the journal. Waits `patience` at most for the mirror to reach them.
Task<Result<GroupTranslation>> translate_group(Flow& flow, std::string group, Duration patience);
// Journals the positions and commits them for `group` on the target, unless it is in use there.
Task<Result<>> commit_group(Flow& flow, std::string group, const GroupTranslation& translation);

// `on_source` adds to the journalled positions, which say what homes to look at.
Task<Result<OnTarget>> read_on_target(Flow& flow, cluster::GroupAdmin& admin, std::string group,
                                      offsets::SourcePositions on_source = {});

}  // namespace antipode::mirror
