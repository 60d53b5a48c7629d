#pragma once

#include <string>
#include <vector>

#include "mirror/directions.h"

namespace antipode::failover {

// The topics that a command is about, by the direction that is in force for each. Both are in order of name.
struct Selection {
  std::vector<Uuid> here;
  std::vector<Uuid> opposite;
  bool whole = false;  // No topic was named.
};

// `flow` is one of the two directions. A name that neither mirrors is an error.
Result<Selection> select_topics(mirror::Directions& directions, mirror::Flow& flow,
                                const std::vector<std::string>& names);

[[nodiscard]] std::vector<PartitionId> partitions_of(const offsets::FlowState& state, const std::vector<Uuid>& topics);
// Where these partitions are on the source.
[[nodiscard]] std::vector<cluster::Place> source_places(const offsets::FlowState& state,
                                                        const std::vector<PartitionId>& partitions);

// The first few, and how many more there are.
[[nodiscard]] std::string listed(const std::vector<std::string>& names);
[[nodiscard]] std::string listed(const offsets::FlowState& state, const std::vector<Uuid>& topics);

// Warns of the partitions in which `resume --accept` has passed over other writers' records.
void warn_of_accepted_strangers(mirror::Flow& flow, const std::vector<Uuid>& topics,
                                std::vector<std::string>& warnings);

// Writes to the journal, and waits until the flow's state shows it.
Task<Result<>> record(mirror::Flow& flow, offsets::Entries entries);

}  // namespace antipode::failover
