#include "failover/findings.h"

#include <algorithm>

namespace antipode::failover {

void Differences::add(Difference difference) {
  records_ += difference.records;
  const auto start_of = [this](const Difference& one) { return *one.offset[side_]; };
  const auto place = std::ranges::upper_bound(first_, start_of(difference), {}, start_of);
  if (place != first_.begin()) {
    Difference& before = *std::prev(place);
    if (start_of(before) + before.records == start_of(difference) && before.detail == difference.detail) {
      before.records += difference.records;
      return;
    }
  }
  first_.insert(place, std::move(difference));
  if (first_.size() > named) first_.pop_back();
}

std::vector<Allowance>::iterator Findings::counted(std::string_view cause, Side side) {
  return std::ranges::find_if(
      allowed, [&](const Allowance& one) { return one.records && one.side == side && one.cause == cause; });
}

void Findings::allow(std::string_view cause, Side side, std::int64_t offset) {
  const auto found = counted(cause, side);
  if (found == allowed.end()) {
    allowed.push_back({std::string(cause), side, {offset, offset + 1}, 1});
    return;
  }
  found->range = {std::min(found->range.from, offset), std::max(found->range.to, offset + 1)};
  ++*found->records;
}

void Findings::allow_unread(std::string_view cause, Side side, OffsetRange range) {
  if (!range.empty()) allowed.push_back({std::string(cause), side, range, std::nullopt});
}

void Findings::disallow(std::string_view cause, Side side) {
  const auto found = counted(cause, side);
  if (found != allowed.end() && --*found->records == 0) allowed.erase(found);
}

}  // namespace antipode::failover
