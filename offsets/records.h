#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "offsets/entry.h"

// What the journal holds beside checkpoints and the offset map. Enumerators are stored by number: only add to them.
namespace antipode::offsets {

struct FlowRecord {
  std::string source_cluster_id;

  static void describe(auto& self, auto& fields) { fields(self.source_cluster_id); }
};

// One mirrored topic, under the id of the source topic.
struct TopicRecord {
  std::string name;
  std::string target_name;
  Uuid target_id;  // Nil while this only announces the mirror, so that other flows will not send it back.
  std::int32_t partitions = 0;
  std::vector<std::string> origins;    // The clusters that its records came through, the source included.
  std::vector<std::string> overrides;  // The keys that `topic_config` has set on the mirror.
  bool continues = false;              // The user chose to append to records that were already on the target.

  bool operator==(const TopicRecord&) const = default;
  static void describe(auto& self, auto& fields) {
    fields(self.name, self.target_name, self.target_id, self.partitions, self.origins, self.overrides, self.continues);
  }
};

struct SourceEnd {
  SourceOffset end;
  std::int64_t behind_since_ms = 0;  // 0 if it was caught up at the worker's latest survey.

  bool operator==(const SourceEnd&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.end, self.behind_since_ms); }
};

// Why a partition is parked.
struct Problem {
  enum class Kind : std::uint8_t {
    source_expired,    // [from, to) is gone.
    hidden_tombstone,  // Holes before `to` may hide one.
    source_truncated,  // The source's log differs from `from` on.
    source_recreated,
    source_corrupt,  // [from, to) cannot be read.
    record_refused,  // The target will not take [from, to), of `size` bytes.
    foreign_data,
    target_lost,  // The target no longer has what was confirmed from `target_offset` on.
    tail_gone,    // Unconfirmed records may have landed, and the target no longer shows them.
  };
  Kind kind = Kind::source_expired;
  std::string message;
  SourceOffset from;
  SourceOffset to;
  TargetOffset target_offset;
  std::int64_t size = 0;
  bool whole_topic = false;  // It lasts exactly as long as the topic is in this state.
  bool certain = false;      // A second look could miss it, so only a decision clears it.
  std::uint64_t id = 0;      // Random, so that a remedy cannot apply to a later problem.

  // The name that users see.
  [[nodiscard]] std::string_view cause() const;
  static void describe(auto& self, auto& fields) {
    fields(self.kind, self.message, self.from, self.to, self.target_offset, self.size, self.whole_topic, self.certain,
           self.id);
  }
};

// What `resume` asks for a parked partition.
enum class Remedy : std::uint8_t { retry, accept, restart };

// A departure from the promises that was accepted or could only be reported. [from, to) was not copied.
struct Incident {
  std::string cause;
  std::string message;
  SourceOffset from;
  SourceOffset to;

  static void describe(auto& self, auto& fields) { fields(self.cause, self.message, self.from, self.to); }
};

// A problem as users see it.
struct Notice {
  std::string cause;
  std::string message;
  std::string fix;

  bool operator==(const Notice&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.cause, self.message, self.fix); }
};

struct Heartbeat {
  std::int64_t generation = 0;  // The worker with the highest one runs the flow.
  bool stopped = false;
  std::int64_t at_ms = 0;
  std::int64_t obeyed_offset = 0;  // It has acted on the commands before this offset of the journal.
  std::int64_t surveyed_ms = 0;
  std::int64_t groups_synced_ms = 0;
  std::int64_t records_per_second = 0;
  std::int64_t source_records_per_second = 0;
  std::vector<Notice> problems;

  static void describe(auto& self, auto& fields) {
    fields(self.generation, self.stopped, self.at_ms, self.obeyed_offset, self.surveyed_ms, self.groups_synced_ms,
           self.records_per_second, self.source_records_per_second, self.problems);
  }
};

struct GroupPosition {
  SourceOffset offset;
  std::string metadata;

  bool operator==(const GroupPosition&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.offset, self.metadata); }
};

// The positions of one group on the target that we may replace, by target partition.
using OwnPositions = std::map<PartitionId, std::vector<TargetOffset>>;

struct GroupRecord {
  enum class State : std::uint8_t { exact, behind, moved, diverged, skipped };
  // Source offsets that the group has yet to read, and that the target does not hold.
  struct Missed {
    SourceOffset from;
    SourceOffset to;

    bool operator==(const Missed&) const = default;
    static void describe(auto& self, auto& fields) { fields(self.from, self.to); }
  };

  std::map<PartitionId, GroupPosition> positions;  // On the source.
  OwnPositions ours;
  State state = State::behind;
  std::string reason;
  std::map<PartitionId, Missed> missed;
  std::int64_t gone_since_ms = 0;  // Since when it has had no positions on the source; 0 while it has.

  bool operator==(const GroupRecord&) const = default;
  static void describe(auto& self, auto& fields) {
    fields(self.positions, self.ours, self.state, self.reason, self.missed, self.gone_since_ms);
  }
};

using FlowRecords = Table<'f', bool, FlowRecord>;  // One record, under `true`.
using Topics = Table<'t', Uuid, TopicRecord>;
using Starts = Table<'s', PartitionId, SourceOffset>;  // Where `start` put the partitions that existed at first start.
using Ends = Table<'e', PartitionId, SourceEnd>;
using Problems = Table<'p', PartitionId, Problem>;
using Remedies = Table<'r', std::pair<PartitionId, std::uint64_t>, Remedy>;    // Under the problem's id.
using Incidents = Table<'i', std::pair<PartitionId, std::int64_t>, Incident>;  // Under their time.
// An empty topic means the flow, and partition -1 the topic. The narrowest scope decides.
using Pauses = Table<'h', TopicPartition, bool>;
using Workers = Table<'w', std::uint64_t, Heartbeat>;
// The transactional ids of each librdkafka pool that may still write, under a random number.
using Pools = Table<'P', std::uint64_t, std::vector<std::string>>;
using Groups = Table<'g', std::string, GroupRecord>;
// Positions that were made ours, under the time of that, until the worker moves them to the group's record.
using Claims = Table<'k', std::pair<std::string, std::int64_t>, OwnPositions>;

}  // namespace antipode::offsets
