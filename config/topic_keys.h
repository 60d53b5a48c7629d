#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// The settings that a topic in local logs may have, under Kafka's names and with Kafka's defaults.
namespace antipode::config {

struct TopicKey {
  // Numbered as in Kafka's DescribeConfigs.
  enum class Type : std::uint8_t { boolean = 1, string = 2, int32 = 3, int64 = 5, ratio = 6, list = 7 };

  std::string_view name;
  Type type = Type::int64;
  std::string_view fallback;
  std::int64_t least = 0;
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  std::string_view choices;  // Comma-separated. If empty, anything goes.
};

// Our own key. A flow sets it on its mirrors, to shut clients out; users can only set it back.
inline constexpr std::string_view writer_key = "antipode.writer";
inline constexpr std::string_view any_writer = "anyone";

// In order of name.
[[nodiscard]] std::span<const TopicKey> topic_keys();
[[nodiscard]] const TopicKey* find_topic_key(std::string_view name);
Result<> check_topic_setting(std::string_view name, std::string_view value);

// The items of a comma-separated value, without spaces around them.
[[nodiscard]] std::vector<std::string> list_items(std::string_view value);

}  // namespace antipode::config
