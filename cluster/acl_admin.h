#pragma once

#include <vector>

#include "cluster/cluster.h"
#include "protocol/acl_set.h"

// Lists and changes a cluster's ACLs. Each call requires that the cluster has been refreshed.
namespace antipode::cluster {

// Fails with SECURITY_DISABLED if the cluster has no authorizer.
Task<Result<protocol::AclSet>> list_acls(Cluster& cluster);

// Both try every ACL, give the first failure, and may be repeated.
Task<Result<>> create_acls(Cluster& cluster, std::vector<Acl> acls);
Task<Result<>> delete_acls(Cluster& cluster, std::vector<Acl> acls);

// Brokers hear of an ACL a little after the controller has stored it. Waits a few seconds at most for those that
// answer.
Task<> await_acl(Cluster& cluster, Acl acl);

}  // namespace antipode::cluster
