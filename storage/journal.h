#pragma once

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

// One file of the journal, created by the first append. After a failure, use another.
class JournalFile {
 public:
  // `id` must be random: it marks where frames start, and a record must not be able to imitate it.
  JournalFile(std::shared_ptr<Disk> disk, std::uint64_t id);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  // `entries` are encoded JournalEntry values.
  void append(std::string_view entries, bool sync);

 private:
  std::shared_ptr<Disk> disk_;
  std::uint64_t id_;
  std::string name_;
  std::shared_ptr<File> file_;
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
// position never change.
Replayed replay_journals(Disk& disk);

}  // namespace antipode::storage
