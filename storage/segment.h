#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "protocol/batch.h"
#include "storage/disk.h"

namespace antipode::storage {

// A place where a batch starts.
struct IndexEntry {
  std::int64_t offset = 0;
  std::int64_t position = 0;
  std::int64_t max_timestamp_before = -1;
};

// A segment's sparse index, by offset, position and time at once. Saved entries are searched in their file, so only
// those since the last checkpoint take memory. Thread-safe.
class Index {
 public:
  void add(const IndexEntry& entry);
  // Says that the file holds `count` entries.
  void set_saved(std::int64_t count);
  // Makes the first `count` entries durable, and tells whether that created the file. Blocks.
  bool save(Disk& disk, const std::string& path, std::int64_t count);
  // The position of the last entry for which `early_enough` holds, or 0. A damaged entry only makes it earlier. Blocks.
  std::int64_t find(Disk& disk, const std::string& path, const std::function<bool(const IndexEntry&)>& early_enough);

 private:
  std::mutex mutex_;
  std::int64_t saved_ = 0;
  std::vector<IndexEntry> unsaved_;
};

// One file of batches. Other threads may use only `base`, `generation` and `index`, unless it is sealed.
struct Segment {
  std::int64_t base = 0;        // The end of the segment before it.
  std::int64_t generation = 0;  // Above 0 if compaction wrote it.
  std::int64_t end = 0;
  std::int64_t size = 0;
  std::int64_t max_timestamp = -1;
  std::int64_t created_ms = 0;
  std::int64_t written_ms = 0;
  std::int64_t index_count = 0;
  std::int64_t indexed_position = 0;

  std::int64_t durable_size = 0;
  std::int64_t trusted_from = 0;  // From this position on, this process has checked the CRCs.
  bool sealed = false;            // Takes no more batches.
  bool retired = false;           // No longer part of the log.
  Index index;

  static std::shared_ptr<Segment> make(std::int64_t base, std::int64_t generation, std::int64_t now_ms);
  static void describe(auto& self, auto& field) {
    field(self.base, self.generation, self.end, self.size, self.max_timestamp, self.created_ms, self.written_ms,
          self.index_count, self.indexed_position);
  }

  // Notes a batch at the end.
  void add(const protocol::BatchHeader& header, std::size_t bytes, std::int64_t now_ms);
  // The time that retention and compaction go by.
  [[nodiscard]] std::int64_t newest_ms() const { return max_timestamp >= 0 ? max_timestamp : written_ms; }
  [[nodiscard]] std::string log_name() const;
  [[nodiscard]] std::string index_name() const;
};

[[nodiscard]] std::string segment_name(std::int64_t base, std::int64_t generation);

// A batch's CRC does not cover its offset. One that follows a gap has this as its sequence, so that recovery can tell a
// gap from a garbled offset.
[[nodiscard]] std::int32_t gap_check(std::int64_t base_offset);

// Steps through the batches in part of a file, reading `window` bytes or one batch at a time. Blocks.
class Cursor {
 public:
  Cursor(std::shared_ptr<File> file, std::string path, std::int64_t position, std::int64_t end, std::size_t window)
      : file_(std::move(file)), path_(std::move(path)), position_(position), end_(end), window_(window) {}

  [[nodiscard]] bool done() const { return position_ >= end_; }
  [[nodiscard]] std::int64_t position() const { return position_; }
  // The whole batch, valid until the next call, or nothing if it is not sound.
  std::optional<protocol::LogEntry> try_batch();
  // These report damage.
  protocol::LogEntry batch();
  protocol::BatchHeader header();
  // The size of the batch last looked at.
  [[nodiscard]] std::int64_t batch_size() const { return batch_size_; }
  void advance() { position_ += batch_size_; }
  [[noreturn]] void report_damage() const;

 private:
  bool measure();
  std::string_view fetch(std::size_t count);

  std::shared_ptr<File> file_;
  std::string path_;
  std::int64_t position_;
  std::int64_t end_;
  std::size_t window_;
  std::int64_t batch_size_ = 0;
  std::int64_t buffered_from_ = 0;
  std::string buffer_;
};

inline constexpr std::size_t scan_window = std::size_t{256} << 10U;

}  // namespace antipode::storage
