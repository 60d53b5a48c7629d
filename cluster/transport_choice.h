#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cluster/cluster.h"

// What follows from a flow's `transport` and `allow_duplicates`.
namespace antipode::cluster {

[[nodiscard]] inline bool pooled(const config::Cluster& cluster) {
  return cluster.transport == config::Transport::librdkafka;
}

[[nodiscard]] inline bool takes_fence(const Metadata& cluster) { return !cluster.cluster_id.starts_with("redpanda."); }

// The promise about records, as `check` prints it.
[[nodiscard]] std::string_view guarantee(const config::Flow& flow);

// Those of the librdkafka pool, which start with `prefix`. None for the other transports, or with `allow_duplicates`.
[[nodiscard]] std::vector<std::string> pool_transactional_ids(const config::Flow& flow, std::string_view prefix);

// Fails, naming the setting to use, if the target cannot keep that promise. Requires that it has been refreshed.
Task<Result<>> check_fitness(Cluster& target, bool allow_duplicates);

}  // namespace antipode::cluster
