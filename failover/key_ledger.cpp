#include "failover/key_ledger.h"

#include <algorithm>

namespace antipode::failover {
namespace {

std::uint64_t hash_of(const protocol::Record& record) { return std::hash<std::string_view>()(*record.key); }

}  // namespace

void KeyLedger::note_hole(const protocol::Record& record, std::int64_t offset) {
  if (const std::uint64_t hash = hash_of(record); slice_.holds(hash))
    holes_[hash] = {.offset = offset, .other_offset = record.offset, .tombstone = !record.value};
}

void KeyLedger::see(const protocol::Record& record) {
  if (holes_.empty() || !record.key) return;
  const auto hole = holes_.find(hash_of(record));
  if (hole == holes_.end()) return;
  if (record.offset >= hole->second.offset) {
    holes_.erase(hole);
  } else {
    hole->second.value_survives = record.value.has_value();
  }
}

bool KeyLedger::has_tombstones() const {
  return std::ranges::any_of(holes_, [](const auto& hole) { return hole.second.tombstone; });
}

void KeyLedger::narrow(KeySlice slice) {
  slice_ = slice;
  erase_if(holes_, [&](const auto& hole) { return !slice.holds(hole.first); });
}

std::vector<KeyLedger::Hole> KeyLedger::unexplained() const {
  std::vector<Hole> found;
  for (const auto& [hash, hole] : holes_) {
    if (!hole.tombstone || hole.value_survives) found.push_back(hole);
  }
  std::ranges::sort(found, {}, &Hole::offset);
  return found;
}

}  // namespace antipode::failover
