#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "storage/disk.h"

// The journal lets one fsync cover small writes to many segments: it holds a copy of each until the segment itself is
// synced. It also records how far each log was durable, which tells damage from a torn tail. All of this blocks, and
// throws DiskFailure.
namespace antipode::storage {

// Says that a log is durable up to `end_offset`, once `bytes` are put at `position` of a segment.
struct JournalEntry {
  PartitionId partition;
  std::int64_t segment = 0;
  std::int64_t position = 0;
  std::int64_t end_offset = 0;
  std::string_view bytes;  // Empty if the segment has been synced.

  static void describe(auto& self, auto& field) {
    field(self.partition.topic, self.partition.partition, self.segment, self.position, self.end_offset, self.bytes);
  }
};

// A full journal file that is no longer needed is renamed to this, and the next one overwrites it. An fsync then has no
// blocks to allocate and no size to record, which makes it less than half as costly.
inline constexpr std::string_view spare_journal = "journal/spare";

// One file of the journal. The first append creates it, or takes the spare. After a failure, use another.
class JournalFile {
 public:
  // `id` must be random: it marks where frames start, and a record must not be able to imitate it.
  JournalFile(std::shared_ptr<Disk> disk, std::uint64_t id);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  // `entries` are encoded JournalEntry values.
  void append(std::string_view entries, bool sync);

 private:
  struct alignas(disk_block) Block {
    std::array<char, disk_block> bytes;
  };

  void open();
  void overwrite(std::span<const std::string_view> frame, bool sync);

  std::shared_ptr<Disk> disk_;
  std::uint64_t id_;
  std::string name_;
  std::shared_ptr<File> file_;
  std::shared_ptr<File> direct_;  // The same file, if it was the spare.
  std::vector<Block> blocks_;     // For `direct_`. Starts with what the file's last block holds so far.
  std::int64_t size_ = 0;
  std::int64_t synced_ = 0;
};

struct Replayed {
  std::vector<std::string> journals;
  std::int64_t bytes = 0;
  std::map<PartitionId, std::int64_t> proven_ends;
  std::set<std::string> segments;  // To be synced before the journals are removed.
};

// Writes what all journal files hold into the segments that still exist. The order does not matter, as the bytes at a
// position never change. Removes the spare.
Replayed replay_journals(Disk& disk);

}  // namespace antipode::storage
