#include "mirror/topic_settings.h"

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>

namespace antipode::mirror {
namespace {

using cluster::number_in;
using cluster::Settings;

constexpr std::array followed{"cleanup.policy",
                              "retention.ms",
                              "retention.bytes",
                              "delete.retention.ms",
                              "min.compaction.lag.ms",
                              "max.compaction.lag.ms",
                              "min.cleanable.dirty.ratio",
                              "max.message.bytes",
                              "segment.bytes",
                              "segment.ms"};
// Each version of Kafka knows some of these.
constexpr std::array skew_limits{"message.timestamp.before.max.ms", "message.timestamp.after.max.ms",
                                 "message.timestamp.difference.max.ms"};
constexpr auto timestamp_type = "message.timestamp.type";
constexpr auto unclean_election = "unclean.leader.election.enable";
constexpr std::int64_t smallest_segment = 1 << 20;  // From Kafka 4.1.

bool excluded(const config::Flow& flow, const std::string& key) {
  return std::ranges::any_of(flow.exclude_topic_config,
                             [&](const config::NameRule& rule) { return rule.matches(key); });
}

// Brokers give lists back without spaces.
bool same_value(std::string left, std::string right) {
  std::erase(left, ' ');
  std::erase(right, ' ');
  return left == right;
}

}  // namespace

std::vector<std::string> setting_keys(const config::Flow& flow) {
  std::vector<std::string> keys{timestamp_type, unclean_election, "compression.type", "min.insync.replicas"};
  keys.append_range(followed);
  keys.append_range(skew_limits);
  keys.append_range(std::views::keys(flow.topic_config));
  return keys;
}

Settings wanted_settings(const config::Flow& flow, const Settings& on_source, const Settings& on_target) {
  Settings wanted{{"compression.type", "producer"}};
  for (const char* key : followed) {
    if (on_source.contains(key)) wanted[key] = on_source.at(key);
  }
  if (number_in(wanted, "segment.bytes").value_or(smallest_segment) < smallest_segment) {
    wanted["segment.bytes"] = std::to_string(smallest_segment);
  }
  for (const char* key : skew_limits) {
    if (on_target.contains(key)) wanted[key] = std::to_string(std::numeric_limits<std::int64_t>::max());
  }
  std::erase_if(wanted, [&](const auto& setting) { return excluded(flow, setting.first); });
  for (const auto& [key, value] : flow.topic_config) wanted[key] = value;
  // The promises rest on these two.
  wanted[timestamp_type] = "CreateTime";
  wanted[unclean_election] = "false";
  return wanted;
}

cluster::NewTopic new_mirror(const config::Flow& flow, const cluster::TopicInfo& source, std::size_t target_brokers,
                             Settings settings) {
  // A partition that is being moved has extra replicas for a while.
  const std::int32_t replicas = std::ranges::min(source.partitions, {}, &cluster::PartitionInfo::replicas).replicas;
  const auto capped = static_cast<std::int16_t>(std::clamp(replicas, 1, static_cast<std::int32_t>(target_brokers)));
  return {.partitions = static_cast<std::int32_t>(source.partitions.size()),
          .replication_factor = flow.replication_factor.value_or(capped),
          .settings = std::move(settings)};
}

cluster::SettingChanges setting_changes(const config::Flow& flow, const Settings& wanted, const Settings& present,
                                        const std::vector<std::string>& overrides) {
  cluster::SettingChanges changes;
  for (const auto& [key, value] : wanted) {
    if (!present.contains(key) || !same_value(present.at(key), value)) changes[key] = value;
  }
  for (const std::string& key : overrides) {
    if (!wanted.contains(key) && !excluded(flow, key)) changes[key] = std::nullopt;
  }
  return changes;
}

bool keeps_timestamps(const Settings& on_target) {
  return !on_target.contains(timestamp_type) || on_target.at(timestamp_type) == "CreateTime";
}

cluster::TargetLimits limits_of(const Settings& on_target) {
  // A larger request would pass the broker's default limit, which it answers by closing the connection.
  constexpr std::int64_t largest_batch = 96 << 20;
  const std::int64_t bytes = std::min({number_in(on_target, "max.message.bytes").value_or(largest_batch),
                                       number_in(on_target, "segment.bytes").value_or(largest_batch), largest_batch});
  return {.max_batch_bytes = static_cast<std::size_t>(bytes),
          .min_in_sync = static_cast<std::int32_t>(number_in(on_target, "min.insync.replicas").value_or(1))};
}

std::optional<std::int64_t> tombstone_life_ms(const Settings& on_source) {
  const bool compacted = on_source.contains("cleanup.policy") && on_source.at("cleanup.policy").contains("compact");
  return compacted ? number_in(on_source, "delete.retention.ms") : std::nullopt;
}

}  // namespace antipode::mirror
