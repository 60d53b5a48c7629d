#pragma once

#include <map>
#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "protocol/acl_set.h"

// Asks a cluster what we may do there, and changes nothing. A broker checks rights before it looks at anything else, so
// most of these send a request that is bound to fail, and see how it does. Each requires a refreshed cluster.
namespace antipode::cluster {

// The topics need not exist. One that we may not even describe has no operations.
Task<Result<std::map<std::string, protocol::Operations>>> probe_topics(Cluster& cluster,
                                                                       std::vector<std::string> topics);

// These give the names for which the right is missing.
using Lacking = Result<std::vector<std::string>>;
Task<Lacking> probe_creating(Cluster& cluster, std::vector<std::string> topics);
Task<Lacking> probe_describing_groups(Cluster& cluster, std::vector<std::string> groups);
Task<Lacking> probe_committing(Cluster& cluster, std::vector<std::string> groups);
Task<Lacking> probe_transacting(Cluster& cluster, std::string transactional_id);
// For Describe, Alter or DescribeConfigs.
Task<Lacking> probe_cluster(Cluster& cluster, Acl::Operation operation);

}  // namespace antipode::cluster
