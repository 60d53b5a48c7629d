#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "integration-tests/harness/record.h"

namespace antipode::harness {

// A topic as read at both isolation levels, each list ordered by partition and offset.
struct History {
  Records committed;
  Records uncommitted;  // Also has the records of aborted and open transactions.
};

[[nodiscard]] History read_history(const std::string& bootstrap, const std::string& topic);

struct Fault {
  enum class Kind : std::uint8_t { lost, repeated, reordered, altered, aborted_but_copied, unexpected };
  Kind kind;
  std::string detail;
};

// Chooses the committed source records that must be absent from the target.
using Missing = std::function<bool(const Record&)>;

// Every way in which readers of `target`, at either isolation level, do not see exactly the committed records of
// `source`. Whether there is a fault is exact; its kind is a best guess where records are identical.
[[nodiscard]] std::vector<Fault> compare(const History& source, const History& target, const Missing& missing = {});

// Counts by kind, and the first few in full. Empty if there are none.
[[nodiscard]] std::string describe(const std::vector<Fault>& faults);

// The records of a source and of its faithful mirror, paired, as the judge of translated positions.
class Pairing {
 public:
  // Throws if `compare` finds a fault.
  Pairing(const History& source, const History& target, const Missing& missing = {});

  // Whether consumers at the two positions would go on to read the same mirrored records. That makes either
  // an exact translation of the other, provided that it is not beyond the end of its log.
  [[nodiscard]] bool same_place(int partition, std::int64_t source_offset, std::int64_t target_offset) const;

 private:
  struct Offsets {
    std::vector<std::int64_t> source;
    std::vector<std::int64_t> target;
  };
  std::map<int, Offsets> partitions_;
};

}  // namespace antipode::harness
