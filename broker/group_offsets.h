#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>

#include "broker/group_rows.h"
#include "broker/group_service.h"

namespace antipode::broker {

// One group's offsets, both committed and pending in transactions. Each change is also noted in `unsaved`.
class GroupOffsets {
 public:
  using Rows = std::map<TopicPartition, OffsetRow>;

  explicit GroupOffsets(GroupTable::Changes& unsaved) : unsaved_(unsaved) {}
  void restore(OffsetRow row);

  void commit(OffsetRow row);
  // A pending offset does not replace one that arrived after it.
  void end_transaction(std::int64_t producer_id, bool committed);
  // These two also take pending offsets.
  void erase(const TopicPartition& at);
  void erase_if(const std::function<bool(const OffsetRow&)>& gone);

  [[nodiscard]] const Rows& committed() const { return committed_; }
  [[nodiscard]] std::set<TopicPartition> unstable() const;
  [[nodiscard]] bool empty() const { return committed_.empty() && pending_.empty(); }
  // The memory that they take, and how much more `row` would.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] std::size_t growth_by(const OffsetRow& row) const;

 private:
  void store(OffsetRow row);
  void forget(const OffsetRow& row);
  // Of the row that `row` would replace, if any.
  [[nodiscard]] std::size_t bytes_in_place_of(const OffsetRow& row) const;

  GroupTable::Changes& unsaved_;
  Rows committed_;
  std::map<std::int64_t, Rows> pending_;  // By producer id.
  std::int64_t last_sequence_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace antipode::broker
