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

// Writes orders until `stop` is set, and adds to `written` those that are acknowledged.
Task<Result<>> keep_producing(cluster::Cluster& cluster, const bool& stop, std::vector<std::string>& written);
// Reads orders and commits the group's positions until `stop` is set.
Task<Result<>> keep_consuming(cluster::Cluster& cluster, const bool& stop, std::int64_t& consumed);

// The sum of the topic's end offsets.
Task<Result<std::int64_t>> count_records(cluster::Cluster& cluster);
// Empty if the group has committed nothing.
Task<Result<std::vector<std::int64_t>>> read_group(cluster::Cluster& cluster);
Task<Result<Holdings>> read_holdings(cluster::Cluster& cluster);

}  // namespace antipode::app
