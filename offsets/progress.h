#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "base/ids.h"
#include "offsets/entry.h"
#include "offsets/offset_map.h"

namespace antipode::offsets {

// The next offset to read, with the leader epoch of what came before it, by which a broker detects truncation.
struct SourcePosition {
  SourceOffset offset;
  std::int32_t epoch = -1;

  bool operator==(const SourcePosition&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.offset, self.epoch); }
};

// Orders the tenures of one partition. `generation` rises when `marker` might not, as after the target lost records.
struct TenureRank {
  std::int32_t generation = 0;
  TargetOffset marker{-1};

  auto operator<=>(const TenureRank&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.generation, self.marker); }
};

// The tenure's record number `sequence` is `source`, and those after it follow without gaps until the next anchor.
struct Anchor {
  std::int64_t sequence = 0;
  SourcePosition source;

  bool operator==(const Anchor&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.sequence, self.source); }
};

// One tenure's state: what is confirmed, and what its unconfirmed records would be if they landed.
struct Checkpoint {
  std::int64_t revision = 0;
  Producer producer;
  Uuid target_topic;
  std::int64_t landed = 0;  // The tenure's confirmed records.
  SourcePosition source;    // All before it is mirrored or was dropped on purpose.
  TargetOffset target_end;  // All before it is accounted for.
  std::vector<Anchor> anchors;
  SourceOffset exact_from;            // Records before it were never copied, or are forgotten.
  SourceOffset holes_accepted_until;  // The user has accepted that holes before it may hide tombstones.
  std::int64_t first_opened_ms = 0;
  std::int64_t advanced_ms = 0;
  std::string map_tail;  // Filled only in the journal.

  static void describe(auto& self, auto& fields) {
    fields(self.revision, self.producer, self.target_topic, self.landed, self.source, self.target_end, self.anchors,
           self.exact_from, self.holes_accepted_until, self.first_opened_ms, self.advanced_ms, self.map_tail);
  }
};

using Checkpoints = Table<'c', std::pair<PartitionId, TenureRank>, Checkpoint>;
using Chunks = Table<'m', std::pair<PartitionId, TargetOffset>, std::string>;

template <class Side>
struct Translation {
  Side offset;
  bool exact = false;

  bool operator==(const Translation&) const = default;
};

// How far one partition is mirrored. The journal fills it in, and the worker that holds the partition runs ahead of
// the journal with what the target has confirmed.
struct Progress {
  // Bounds a checkpoint's size. Records past the last anchor that fits wait for a later checkpoint.
  static constexpr std::size_t max_saved_anchors = 65536;

  TenureRank tenure;
  Checkpoint checkpoint;
  OffsetMap map;
  std::set<TenureRank> superseded;  // Their checkpoints are still to be deleted.
  TargetOffset log_start;           // The target's first retained offset, when last asked. Not stored.

  [[nodiscard]] bool started() const { return tenure != TenureRank{}; }

  // Confirms the tenure's next `count` records, which lie from `target` on.
  void land(std::int64_t count, TargetOffset target);
  // The source offset of one of the tenure's unconfirmed records.
  [[nodiscard]] SourceOffset source_of(std::int64_t sequence) const;
  // Starts a tenure, whose records follow its marker and begin at the present source position.
  void begin(TenureRank rank, Producer producer);
  // Notes the target's first retained offset, and forgets what lies below it.
  void retain_from(TargetOffset start);

  // Adds what must be written, at once, for the journal to hold this.
  void save(PartitionId id, Entries& out);
  // Adds what deletes this from the journal.
  void discard(PartitionId id, Entries& out);
  // Takes a checkpoint from the journal, unless this is newer. False if it is malformed.
  bool restore(TenureRank rank, Checkpoint stored);

  // Where a consumer about to read `next` resumes on the other side. Beyond what is copied, the answer is the end of
  // the copy, marked inexact: it may re-read, never skip.
  [[nodiscard]] Translation<TargetOffset> translate(SourceOffset next) const;
  [[nodiscard]] Translation<SourceOffset> translate(TargetOffset next) const;
};

}  // namespace antipode::offsets
