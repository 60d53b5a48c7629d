#include "broker/group_offsets.h"

#include <algorithm>
#include <ranges>

namespace antipode::broker {
namespace {

std::size_t bytes_of(const OffsetRow& row) {
  return sizeof(GroupOffsets::Rows::value_type) + row.group.size() + (2 * row.at.topic.size()) + row.metadata.size();
}

}  // namespace

std::size_t GroupOffsets::bytes_in_place_of(const OffsetRow& row) const {
  const auto pending = pending_.find(row.pending_for);
  if (row.pending_for != no_transaction && pending == pending_.end()) return 0;
  const Rows& rows = row.pending_for == no_transaction ? committed_ : pending->second;
  const auto found = rows.find(row.at);
  return found == rows.end() ? 0 : bytes_of(found->second);
}

std::size_t GroupOffsets::growth_by(const OffsetRow& row) const {
  return bytes_of(row) - std::min(bytes_of(row), bytes_in_place_of(row));
}

void GroupOffsets::forget(const OffsetRow& row) {
  bytes_ -= bytes_of(row);
  unsaved_[offset_key(row)].reset();
}

void GroupOffsets::restore(OffsetRow row) {
  bytes_ += bytes_of(row) - bytes_in_place_of(row);
  last_sequence_ = std::max(last_sequence_, row.sequence);
  OffsetRow& place = (row.pending_for == no_transaction ? committed_ : pending_[row.pending_for])[row.at];
  place = std::move(row);
}

void GroupOffsets::store(OffsetRow row) {
  unsaved_[offset_key(row)] = encode_row(row);
  restore(std::move(row));
}

void GroupOffsets::commit(OffsetRow row) {
  row.sequence = last_sequence_ + 1;
  store(std::move(row));
}

void GroupOffsets::end_transaction(std::int64_t producer_id, bool committed) {
  const auto ended = pending_.extract(producer_id);
  if (!ended) return;
  for (auto& [at, row] : ended.mapped()) {
    forget(row);
    const auto current = committed_.find(at);
    if (!committed || (current != committed_.end() && current->second.sequence > row.sequence)) continue;
    row.pending_for = no_transaction;
    store(std::move(row));
  }
}

void GroupOffsets::erase(const TopicPartition& at) {
  const auto erase_from = [&](Rows& rows) {
    if (const auto erased = rows.extract(at)) forget(erased.mapped());
  };
  erase_from(committed_);
  std::ranges::for_each(std::views::values(pending_), erase_from);
}

void GroupOffsets::erase_if(const std::function<bool(const OffsetRow&)>& gone) {
  const auto forget_if_gone = [&](const auto& entry) {
    const bool goes = gone(entry.second);
    if (goes) forget(entry.second);
    return goes;
  };
  std::erase_if(committed_, forget_if_gone);
  for (Rows& rows : std::views::values(pending_)) std::erase_if(rows, forget_if_gone);
}

std::set<TopicPartition> GroupOffsets::unstable() const {
  return std::ranges::to<std::set>(std::views::values(pending_) | std::views::join | std::views::keys);
}

}  // namespace antipode::broker
