#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/cluster.h"

// Creates, describes and changes many topics at once. Each call answers for every topic that it was given, and
// requires that the cluster has been refreshed.
namespace antipode::cluster {

template <class T = void>
using ByTopic = std::map<std::string, Result<T>>;

using Settings = std::map<std::string, std::string>;
using SettingChanges = std::map<std::string, std::optional<std::string>>;  // Nothing restores the default.

struct NewTopic {
  std::int32_t partitions = 1;
  std::int16_t replication_factor = 1;
  Settings settings;
};

// Unlike the cluster's metadata, this tells a missing topic from one that we may not see.
Task<ByTopic<Uuid>> look_up_topics(Cluster& cluster, std::vector<std::string> names);

// Brokers hear of a new topic a little after the controller has made it. False if `listed` does not hold soon.
Task<bool> refresh_until(Cluster& cluster, std::function<bool()> listed);

// A rehearsal changes nothing, and fails as the real call would.
Task<ByTopic<>> create_topics(Cluster& cluster, std::map<std::string, NewTopic> topics, bool rehearse = false);
Task<ByTopic<>> grow_topics(Cluster& cluster, std::map<std::string, std::int32_t> partition_counts);

// The effective values, inherited ones too, of those `keys` that the cluster knows.
Task<ByTopic<Settings>> describe_topics(Cluster& cluster, std::vector<std::string> names,
                                        std::vector<std::string> keys);
Task<ByTopic<>> alter_topics(Cluster& cluster, std::map<std::string, SettingChanges> changes);

// How long after its last record's time a broker forgets a producer. Kafka's default if we may not ask.
Task<std::int64_t> producer_expiry_ms(Cluster& cluster);

// Nothing unless the key is there with a whole number.
std::optional<std::int64_t> number_in(const Settings& settings, const std::string& key);

}  // namespace antipode::cluster
