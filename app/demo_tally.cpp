#include "app/demo_tally.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace antipode::app {

Tally tally(const std::vector<std::string>& written, const Holdings& source, const Holdings& target) {
  const auto values = std::views::values(target.records);
  const std::unordered_set<std::string_view> distinct(values.begin(), values.end());
  return {.written = std::ssize(written),
          .mirrored = std::ssize(target.records),
          .lost = std::ranges::count_if(written, [&](const std::string& value) { return !distinct.contains(value); }),
          .repeated = std::ssize(target.records) - std::ssize(distinct),
          .offsets_identical = source.records == target.records,
          .group_followed = !source.group.empty() && source.group == target.group};
}

}  // namespace antipode::app
