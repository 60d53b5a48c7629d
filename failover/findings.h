#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "mirror/notices.h"

namespace antipode::failover {

using mirror::Side;

inline constexpr std::array both_sides{Side::source, Side::target};
[[nodiscard]] constexpr Side other(Side side) { return side == Side::source ? Side::target : Side::source; }

template <class T>
struct BySide {
  T source{};
  T target{};

  [[nodiscard]] auto& operator[](this auto& self, Side side) {
    return side == Side::source ? self.source : self.target;
  }
};

// The offsets from `from` up to, but without, `to`.
struct OffsetRange {
  std::int64_t from = 0;
  std::int64_t to = 0;

  [[nodiscard]] bool empty() const { return to <= from; }
  bool operator==(const OffsetRange&) const = default;
};

// Records at consecutive offsets that differ in the same way.
struct Difference {
  BySide<std::optional<std::int64_t>> offset;  // The first one's. Nothing where the offset map gives it no place.
  std::string detail;
  std::int64_t records = 1;
};

// Records that are rightly on one side alone.
struct Allowance {
  std::string cause;
  Side side = Side::source;
  OffsetRange range;                    // They lie within it.
  std::optional<std::int64_t> records;  // Nothing if they were not read.
};

// All differences of one kind: how many, and the first few.
class Differences {
 public:
  static constexpr std::size_t named = 5;

  explicit Differences(Side ordered_by) : side_(ordered_by) {}

  void add(Difference difference);
  [[nodiscard]] std::int64_t records() const { return records_; }
  [[nodiscard]] const std::vector<Difference>& first() const { return first_; }

 private:
  Side side_;
  std::int64_t records_ = 0;
  std::vector<Difference> first_;
};

// What comparing one partition has shown.
struct Findings {
  std::int64_t equal = 0;
  Differences missing{Side::source};
  Differences extra{Side::target};
  Differences altered{Side::source};
  std::vector<Allowance> allowed;

  [[nodiscard]] bool differ() const { return missing.records() + extra.records() + altered.records() > 0; }
  [[nodiscard]] Differences& only_on(Side side) { return side == Side::source ? missing : extra; }
  void allow(std::string_view cause, Side side, std::int64_t offset);
  void allow_unread(std::string_view cause, Side side, OffsetRange range);
  // Takes back one call of `allow`.
  void disallow(std::string_view cause, Side side);

 private:
  std::vector<Allowance>::iterator counted(std::string_view cause, Side side);
};

}  // namespace antipode::failover
