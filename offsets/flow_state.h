#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>

#include "base/ids.h"
#include "offsets/acl_records.h"
#include "offsets/progress.h"
#include "offsets/records.h"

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
  Groups groups;
  Claims claims;
  CopiedAcls copied_acls;
  HeldAcls held_acls;
  std::map<PartitionId, Progress> progress;  // Never loses an element, so references stay valid.
  std::uint64_t commands_seen = 0;           // Rises with each pause or remedy.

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
  // As Progress::translate, and inexact inside a range that was skipped. Nothing before the first tenure.
  [[nodiscard]] std::optional<Translation<TargetOffset>> translate(PartitionId id, SourceOffset next) const;

  // Adds what deletes all about a topic from the journal.
  void forget(Uuid topic, Entries& out);
  // Adds what journals an incident, keeping only a partition's newest ones.
  void record(PartitionId id, std::int64_t now_ms, const Incident& incident, Entries& out) const;
};

}  // namespace antipode::offsets
