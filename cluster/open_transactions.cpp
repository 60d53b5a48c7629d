#include "cluster/open_transactions.h"

#include <ranges>

namespace antipode::cluster {

void OpenTransactions::hold(std::int64_t producer_id, std::int64_t offset, offsets::Entry entry) {
  open_[producer_id].insert_or_assign(std::move(entry.key), Held{offset, std::move(entry.value)});
}

void OpenTransactions::overtake(const std::string& key) {
  for (auto& [producer_id, held] : open_) held.erase(key);
}

offsets::Entries OpenTransactions::commit(std::int64_t producer_id) {
  auto ended = open_.extract(producer_id);
  if (!ended) return {};
  std::map<std::int64_t, offsets::Entry> by_offset;
  for (auto& [key, entry] : ended.mapped()) {
    for (auto& [other, held] : open_) {
      if (const auto rival = held.find(key); rival != held.end() && rival->second.offset < entry.offset)
        held.erase(rival);
    }
    by_offset[entry.offset] = {key, std::move(entry.value)};
  }
  return std::ranges::to<offsets::Entries>(by_offset | std::views::values | std::views::as_rvalue);
}

}  // namespace antipode::cluster
