#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cluster/topic_admin.h"
#include "cluster/transport.h"
#include "config/config.h"

// Decides a mirror's settings. No I/O.
namespace antipode::mirror {

// The keys to ask either cluster for.
[[nodiscard]] std::vector<std::string> setting_keys(const config::Flow& flow);

// `on_target` may be of any topic there: it shows which keys that version of Kafka knows.
[[nodiscard]] cluster::Settings wanted_settings(const config::Flow& flow, const cluster::Settings& on_source,
                                                const cluster::Settings& on_target);

[[nodiscard]] cluster::NewTopic new_mirror(const config::Flow& flow, const cluster::TopicInfo& source,
                                           std::size_t target_brokers, cluster::Settings settings);

// `overrides` are the keys that `topic_config` used to set.
[[nodiscard]] cluster::SettingChanges setting_changes(const config::Flow& flow, const cluster::Settings& wanted,
                                                      const cluster::Settings& present,
                                                      const std::vector<std::string>& overrides);

[[nodiscard]] bool keeps_timestamps(const cluster::Settings& on_target);
[[nodiscard]] cluster::TargetLimits limits_of(const cluster::Settings& on_target);
// Nothing unless the topic is compacted.
[[nodiscard]] std::optional<std::int64_t> tombstone_life_ms(const cluster::Settings& on_source);

}  // namespace antipode::mirror
