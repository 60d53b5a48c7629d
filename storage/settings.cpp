#include "storage/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <string_view>

#include "storage/errors.h"

namespace antipode::storage {
namespace {

struct NumberSetting {
  std::string_view key;
  std::int64_t Policy::* field;
  std::int64_t least;
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
};

constexpr auto number_settings = std::to_array<NumberSetting>({
    {"segment.bytes", &Policy::segment_bytes, 14, std::numeric_limits<std::int32_t>::max()},
    {"segment.ms", &Policy::segment_ms, 1},
    {"retention.ms", &Policy::retention_ms, -1},
    {"retention.bytes", &Policy::retention_bytes, std::numeric_limits<std::int64_t>::min()},
    {"delete.retention.ms", &Policy::delete_retention_ms, 0},
    {"min.compaction.lag.ms", &Policy::min_compaction_lag_ms, 0},
    {"max.compaction.lag.ms", &Policy::max_compaction_lag_ms, 1},
});

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

template <class T>
bool parse_number(std::string_view text, T least, T most, T& number) {
  text = trimmed(text);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end() && number >= least && number <= most;
}

bool parse_cleanup(std::string_view text, Policy& policy) {
  policy.deletes = policy.compacts = false;
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view word = trimmed(std::string_view(part));
    if (word != "delete" && word != "compact") return false;
    (word == "delete" ? policy.deletes : policy.compacts) = true;
  }
  return true;
}

}  // namespace

Result<Policy> parse_policy(const Settings& settings, Policy policy) {
  for (const auto& setting : settings) {
    const std::string& key = setting.first;
    const std::string& value = setting.second;
    const auto invalid = [&](std::string_view wanted) {
      return refuse(ErrorCode::invalid_config, fmt::format("{} cannot be '{}'", key, value),
                    fmt::format("use {}", wanted));
    };
    if (key == "cleanup.policy" && !parse_cleanup(value, policy)) return invalid("delete, compact or both");
    if (key == "min.cleanable.dirty.ratio" && !parse_number(value, 0.0, 1.0, policy.min_cleanable_dirty_ratio)) {
      return invalid("a number from 0 to 1");
    }
    const auto* number = std::ranges::find(number_settings, key, &NumberSetting::key);
    if (number != number_settings.end() && !parse_number(value, number->least, number->most, policy.*number->field)) {
      return invalid(fmt::format("a whole number from {} to {}", number->least, number->most));
    }
  }
  return policy;
}

}  // namespace antipode::storage
