#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "storage/log.h"
#include "storage/log_state.h"

namespace antipode::storage {

// One pass of compaction over sealed segments whose transactions are all decided. Its calls block, and throw
// DiskFailure.
class Compactor {
 public:
  using Segments = std::span<const std::shared_ptr<Segment>>;

  struct Plan {
    std::shared_ptr<Disk> disk;
    std::string folder;
    std::vector<AbortedTransaction> aborted;
    std::int64_t dirty_from = 0;
    std::int64_t expire_before = 0;  // Tombstones and spent markers before this go. At most `dirty_from`.
    std::size_t memory = 0;
  };

  explicit Compactor(Plan plan);

  // Finds the newest offset of each key from `dirty_from` on, until memory is full. Gives the offset that it reached.
  std::int64_t map_keys(Segments segments);
  // Writes what remains of consecutive segments into one, durably. Call it for each group in order, after map_keys.
  std::shared_ptr<Segment> rewrite(Segments group);
  // The first tombstone or spent marker that was kept.
  [[nodiscard]] std::int64_t first_tombstone() const { return first_tombstone_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
  };

  [[nodiscard]] Cursor open(const std::shared_ptr<Segment>& segment, std::int64_t offset) const;
  [[nodiscard]] bool is_aborted(const protocol::BatchHeader& header) const;
  // Appends what remains of the batch, if anything, to `out`.
  void filter(const protocol::LogEntry& entry, std::string& out);
  bool filter_records(const protocol::LogEntry& entry, std::string& out);
  bool keeps_tombstone(std::int64_t offset);
  void stop_if_closing() const;

  Plan plan_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> aborted_;  // Producer and marker to first offset.
  std::unordered_map<std::string, std::int64_t, Hash, std::equal_to<>> newest_;
  std::int64_t mapped_end_;
  std::set<std::int64_t> producers_with_records_;  // Whose current transaction has kept some.
  std::int64_t first_tombstone_ = no_limit;
};

}  // namespace antipode::storage
