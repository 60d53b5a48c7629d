#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "base/ids.h"
#include "offsets/acl_records.h"
#include "offsets/handover.h"
#include "offsets/progress.h"
#include "offsets/records.h"
#include "offsets/unshared.h"

namespace antipode::offsets {

// All that a flow's journal says, by applying its entries in order.
struct FlowState {
  FlowRecords flow;
  Topics topics;
  Starts starts;
  Ends ends;
  Problems problems;
  Remedies remedies;
  Incidents incidents;
  Pauses pauses;
  Workers workers;
  Pools pools;
  Groups groups;
  Claims claims;
  CopiedAcls copied_acls;
  HeldAcls held_acls;
  Standings standings;
  Cuts cuts;
  Crossings crossings;
  Unshared unshared;
  Bystanders bystanders;
  OwnSettings own_settings;
  Fallbacks fallbacks;
  Homes homes;
  std::map<PartitionId, Progress> progress;  // Never loses an element, so references stay valid.
  std::uint64_t commands_seen = 0;           // Rises with each pause, remedy or change of phase.

  // False if the entry is malformed, or of a later format.
  [[nodiscard]] bool apply(std::string_view key, std::optional<std::string_view> value);

  // Null before the partition's first tenure.
  [[nodiscard]] const Progress* progress_of(PartitionId id) const;
  // Null if no topic of this name is or was mirrored.
  [[nodiscard]] const Topics::value_type* topic_named(std::string_view name) const;
  [[nodiscard]] const Workers::value_type* leader() const;
  [[nodiscard]] bool paused(const TopicPartition& partition) const;
  [[nodiscard]] const Remedy* remedy_for(PartitionId id, const Problem& problem) const {
    return remedies.get({id, problem.id});
  }
  [[nodiscard]] Standing standing(Uuid topic) const;
  [[nodiscard]] bool running(Uuid topic) const { return standings.empty() || standing(topic).running(); }
  // Whether the topic's mirror has ended for good, in this direction.
  [[nodiscard]] bool is_cut(Uuid topic) const { return standing(topic).cut() || standing(topic).reversed(); }
  // Whether nothing is mirrored in this direction, nor will be, until a command says so.
  [[nodiscard]] bool all_ended() const;
  // As Progress::translate, inexact inside a range that was skipped, and never past a record that was written on the
  // target. Nothing before the first tenure.
  [[nodiscard]] std::optional<Translation<TargetOffset>> translate(PartitionId id, SourceOffset next) const;
  [[nodiscard]] std::optional<Translation<SourceOffset>> translate(PartitionId id, TargetOffset next) const;

  // Adds what deletes a partition's start, end, problem, remedies and cut from the journal.
  void clear(PartitionId id, Entries& out) const;
  // Adds what deletes all about a topic from the journal.
  void forget(Uuid topic, Entries& out);
  // Adds what journals an incident, keeping only a partition's newest ones.
  void record(PartitionId id, std::int64_t now_ms, const Incident& incident, Entries& out) const;
};

}  // namespace antipode::offsets
