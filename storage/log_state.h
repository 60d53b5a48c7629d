#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "storage/disk.h"
#include "storage/producers.h"
#include "storage/segment.h"

namespace antipode::storage {

inline constexpr std::int64_t no_limit = std::numeric_limits<std::int64_t>::max();

struct CompactionState {
  std::int64_t clean_end = 0;                   // Before this, a key has one record at most.
  std::int64_t expired_end = 0;                 // Tombstones before this have had their time.
  std::int64_t first_tombstone = no_limit;      // Or spent marker, before `clean_end`.
  std::map<std::int64_t, std::int64_t> passes;  // Where passes after `expired_end` ended, and when.

  static void describe(auto& self, auto& field) {
    field(self.clean_end, self.expired_end, self.first_tombstone, self.passes);
  }
};

// Where a log starts. It is kept in the name of an empty file, so that a full disk can still be emptied.
struct LogStart {
  std::int64_t offset = 0;
  std::int64_t first_segment = 0;  // Segments with a lower base are deleted.

  auto operator<=>(const LogStart&) const = default;
  [[nodiscard]] std::string file_name() const;
};

// All that is known of a log without reading its batches. A checkpoint saves it.
struct LogState {
  std::int64_t end = 0;
  std::vector<std::shared_ptr<Segment>> segments;  // None is empty, and each starts where the one before ends.
  Producers producers;
  CompactionState compaction;
  std::map<std::string, std::int64_t> holds;
  LogStart start;
  std::int64_t unsaved_bytes = 0;  // Appended since the checkpoint.

  static void describe(auto& self, auto& field) {
    field(self.end, self.segments, self.producers, self.compaction, self.holds, self.start.offset);
  }

  // Notes a batch at the end of the last segment. Only a marker needs its `bytes`.
  void add(const protocol::LogEntry& entry, std::int64_t size, std::int64_t now_ms) {
    segments.back()->add(entry.header, size, now_ms);
    producers.add(entry, now_ms);
    end = entry.header.end_offset();
    unsaved_bytes += size;
  }
};

inline constexpr std::string_view checkpoint_name = "checkpoint";

// Loads a log's checkpoint, reads the batches after it, and cuts a torn tail. All that it gives is durable. It is
// damage if the log ends before `proven_end`. Blocks, and throws DiskFailure.
LogState recover_log(Disk& disk, const std::string& folder, std::int64_t proven_end, std::int64_t now_ms);

}  // namespace antipode::storage
