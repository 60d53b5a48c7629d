#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cluster/cluster.h"

namespace antipode::cluster {

enum class CoordinatorKind : std::int8_t { group = 0, transaction = 1 };

// Answers for every key. Requires that the cluster has been refreshed.
Task<std::map<std::string, Result<Address>>> find_coordinators(Cluster& cluster, CoordinatorKind kind,
                                                               std::vector<std::string> keys);

}  // namespace antipode::cluster
