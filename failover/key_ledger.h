#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <vector>

#include "protocol/records.h"

namespace antipode::failover {

// The keys whose hashes leave `remainder` when divided by `divisor`.
struct KeySlice {
  std::uint64_t divisor = 1;
  std::uint64_t remainder = 0;

  [[nodiscard]] bool holds(std::uint64_t hash) const { return hash % divisor == remainder; }
};

// Records that one log lacks, until it shows that compaction was right to remove them: it has a later record of the
// same key, or the record is a tombstone and it has no earlier value.
class KeyLedger {
 public:
  struct Hole {
    std::int64_t offset = 0;        // In this log.
    std::int64_t other_offset = 0;  // Where the other log has the record.
    bool tombstone = false;
    bool value_survives = false;
  };

  // The record is the other log's, and must have a key. Calls come in the order of the logs.
  void note_hole(const protocol::Record& record, std::int64_t offset);
  // The record is this log's. For tombstones to be judged, those before them must be seen again afterwards.
  void see(const protocol::Record& record);

  [[nodiscard]] std::size_t size() const { return holes_.size(); }
  [[nodiscard]] bool has_tombstones() const;
  // From now on it follows these keys alone.
  void narrow(KeySlice slice);
  // In order.
  [[nodiscard]] std::vector<Hole> unexplained() const;

 private:
  KeySlice slice_;
  boost::unordered_flat_map<std::uint64_t, Hole> holes_;  // Each key's last.
};

}  // namespace antipode::failover
