#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "app/demo_tally.h"
#include "cluster/cluster.h"

// The demo's clients. All require that the cluster has been refreshed.
namespace antipode::app {

inline constexpr const char* demo_topic = "orders";
inline constexpr const char* demo_group = "billing";
inline constexpr std::int32_t demo_partitions = 4;

Task<Result<>> create_demo_topic(cluster::Cluster& cluster);

// Writes orders until `stop` is set, numbering them on from `sent`.
Task<Result<>> keep_producing(cluster::Cluster& cluster, const bool& stop, std::int64_t& sent, Orders& acknowledged);
// Reads orders from the group's positions, and commits as it goes. Once `stop` is set, it ends at the topic's end.
Task<Result<>> keep_consuming(cluster::Cluster& cluster, const bool& stop, Orders& processed);

// Empty if the group has committed nothing.
Task<Result<std::vector<std::int64_t>>> read_group(cluster::Cluster& cluster);
// Empty if there is no such topic.
Task<Result<Orders>> read_orders(cluster::Cluster& cluster, std::string topic);

}  // namespace antipode::app
