#include "config/topic_keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <ranges>

#include "config/text.h"

namespace antipode::config {
namespace {

using enum TopicKey::Type;
constexpr std::string_view forever = "9223372036854775807";
constexpr std::size_t longest_shown = 100;

constexpr std::array keys{
    TopicKey{.name = writer_key, .type = string, .fallback = any_writer, .choices = any_writer},
    TopicKey{.name = "cleanup.policy", .type = list, .fallback = "delete", .choices = "compact,delete"},
    TopicKey{.name = "compression.gzip.level", .type = int32, .fallback = "-1", .least = -1, .most = 9},
    TopicKey{.name = "compression.lz4.level", .type = int32, .fallback = "9", .least = 1, .most = 17},
    TopicKey{.name = "compression.type",
             .type = string,
             .fallback = "producer",
             .choices = "producer,uncompressed,gzip,snappy,lz4,zstd"},
    TopicKey{.name = "compression.zstd.level", .type = int32, .fallback = "3", .least = -131072, .most = 22},
    TopicKey{.name = "delete.retention.ms", .type = int64, .fallback = "86400000"},
    TopicKey{.name = "file.delete.delay.ms", .type = int64, .fallback = "60000"},
    TopicKey{.name = "flush.messages", .type = int64, .fallback = forever, .least = 1},
    TopicKey{.name = "flush.ms", .type = int64, .fallback = forever},
    TopicKey{.name = "follower.replication.throttled.replicas", .type = list, .fallback = ""},
    TopicKey{.name = "index.interval.bytes", .type = int32, .fallback = "4096"},
    TopicKey{.name = "leader.replication.throttled.replicas", .type = list, .fallback = ""},
    TopicKey{.name = "local.retention.bytes", .type = int64, .fallback = "-2", .least = -2},
    TopicKey{.name = "local.retention.ms", .type = int64, .fallback = "-2", .least = -2},
    TopicKey{.name = "max.compaction.lag.ms", .type = int64, .fallback = forever, .least = 1},
    TopicKey{.name = "max.message.bytes", .type = int32, .fallback = "1048588"},
    TopicKey{.name = "message.timestamp.after.max.ms", .type = int64, .fallback = "3600000"},
    TopicKey{.name = "message.timestamp.before.max.ms", .type = int64, .fallback = forever},
    TopicKey{.name = "message.timestamp.type",
             .type = string,
             .fallback = "CreateTime",
             .choices = "CreateTime,LogAppendTime"},
    TopicKey{.name = "min.cleanable.dirty.ratio", .type = ratio, .fallback = "0.5"},
    TopicKey{.name = "min.compaction.lag.ms", .type = int64, .fallback = "0"},
    TopicKey{.name = "min.insync.replicas", .type = int32, .fallback = "1", .least = 1},
    TopicKey{.name = "preallocate", .type = boolean, .fallback = "false"},
    TopicKey{.name = "remote.storage.enable", .type = boolean, .fallback = "false", .choices = "false"},
    TopicKey{
        .name = "retention.bytes", .type = int64, .fallback = "-1", .least = std::numeric_limits<std::int64_t>::min()},
    TopicKey{.name = "retention.ms", .type = int64, .fallback = "604800000", .least = -1},
    TopicKey{.name = "segment.bytes", .type = int32, .fallback = "1073741824", .least = 1048576},
    TopicKey{.name = "segment.index.bytes", .type = int32, .fallback = "10485760", .least = 4},
    TopicKey{.name = "segment.jitter.ms", .type = int64, .fallback = "0"},
    TopicKey{.name = "segment.ms", .type = int64, .fallback = "604800000", .least = 1},
    TopicKey{.name = "unclean.leader.election.enable", .type = boolean, .fallback = "false"},
};
static_assert(std::ranges::is_sorted(keys, {}, &TopicKey::name));

template <class Number>
bool is_between(std::string_view text, Number least, Number most) {
  Number number{};
  const char* end = std::to_address(text.end());
  const auto [stop, error] = std::from_chars(std::to_address(text.begin()), end, number);
  return error == std::errc{} && stop == end && least <= number && number <= most;
}

// What the value should have been, or nothing if it is fine.
std::string objection(const TopicKey& key, std::string_view value) {
  if (key.type == ratio) return is_between(value, 0.0, 1.0) ? "" : "a number from 0 to 1";
  if (key.type == int32 || key.type == int64) {
    const auto most = key.type == int64 ? key.most : std::min<std::int64_t>(key.most, INT32_MAX);
    return is_between(value, key.least, most) ? "" : fmt::format("a whole number from {} to {}", key.least, most);
  }
  const auto choices = list_items(key.type == boolean && key.choices.empty() ? "true,false" : key.choices);
  auto given = key.type == list ? list_items(value) : std::vector{std::string(value)};
  if (key.type == boolean) {
    for (char& letter : given.front()) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  const auto allowed = [&](const std::string& item) { return choices.empty() || std::ranges::contains(choices, item); };
  return std::ranges::all_of(given, allowed) ? "" : fmt::to_string(fmt::join(choices, " or "));
}

}  // namespace

std::span<const TopicKey> topic_keys() { return keys; }

const TopicKey* find_topic_key(std::string_view name) {
  const auto* found = std::ranges::lower_bound(keys, name, {}, &TopicKey::name);
  return found != keys.end() && found->name == name ? found : nullptr;
}

Result<> check_topic_setting(std::string_view name, std::string_view value) {
  const TopicKey* key = find_topic_key(name);
  if (key == nullptr) {
    name = name.substr(0, longest_shown);
    const auto names = keys | std::views::transform(&TopicKey::name) | std::ranges::to<std::vector>();
    return fail(fmt::format("unknown topic setting {:?}", name),
                fmt::format("did you mean '{}'?", nearest(name, names)));
  }
  const std::string wanted = objection(*key, trim(value));
  if (wanted.empty()) return {};
  return fail(fmt::format("{} cannot be {:?}", name, value.substr(0, longest_shown)), fmt::format("use {}", wanted));
}

std::vector<std::string> list_items(std::string_view value) {
  std::vector<std::string> items;
  for (const auto item : std::views::split(trim(value), ',')) items.emplace_back(trim(std::string_view(item)));
  return items;
}

}  // namespace antipode::config
