#include "cluster/acl_admin.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace antipode::cluster {
namespace {

using protocol::AclBinding;
using protocol::AclFilter;
using protocol::ErrorCode;

// A controller compares each filter of a deletion with every ACL that it has, and does nothing else meanwhile.
constexpr std::size_t acls_per_request = 500;
constexpr Duration controller_time = 20s;
constexpr Duration spreading_time = 5s;

Result<> outcome_of(const auto& entry, std::string_view verb, Acl::Operation right, const Cluster& cluster) {
  if (entry.error_code == ErrorCode::none) return {};
  Error error = to_error(entry.error_code, fmt::format("{} ACLs on '{}'", verb, cluster.name()));
  if (is_denial(entry.error_code)) {
    error.fix = fmt::format("grant {} on the cluster '{}', as `antipode check` prints", protocol::name_of(right),
                            cluster.name());
  } else if (entry.error_code == ErrorCode::security_disabled) {
    error.fix = fmt::format("turn authorisation on for '{}', or remove `acls = true`", cluster.name());
  } else if (!entry.error_message.value_or("").empty()) {
    error.what += fmt::format(" ({:?})", *entry.error_message);
  }
  return fail(error);
}

template <class Request>
Task<Result<>> change(Cluster& cluster, std::vector<Acl> acls, std::string_view verb, auto to_wire) {
  Result<> outcome;
  for (const auto some : std::views::chunk(acls, acls_per_request)) {
    Request request{std::ranges::to<std::vector>(some | std::views::transform(to_wire))};
    const auto response = co_await cluster.any_broker(Purpose::topics).call(std::move(request), controller_time);
    if (!response) co_return fail(response.error());
    for (const auto& entry : response->results) {
      if (outcome) outcome = outcome_of(entry, verb, Acl::Operation::alter, cluster);
    }
  }
  co_return outcome;
}

Task<> await_on(Cluster& cluster, Address broker, const Acl& acl) {
  for (;; co_await cluster.loop().sleep(20ms)) {
    protocol::DescribeAclsRequest request{AclFilter::only(acl)};
    const auto response = co_await cluster.connection(broker, Purpose::topics).call(std::move(request));
    if (!response || response->error_code != ErrorCode::none || !response->resources.empty()) co_return;
  }
}

}  // namespace

Task<Result<protocol::AclSet>> list_acls(Cluster& cluster) {
  protocol::DescribeAclsRequest request{AclFilter::every()};
  const auto response = co_await cluster.any_broker(Purpose::topics).call(std::move(request));
  if (!response) co_return fail(response.error());
  if (const auto listed = outcome_of(*response, "listing", Acl::Operation::describe, cluster); !listed) {
    co_return fail(listed.error());
  }
  protocol::AclSet acls;
  for (const auto& [type, name, pattern, entries] : response->resources) {
    for (const auto& [principal, host, operation, permission] : entries) {
      acls.insert(AclBinding{type, name, pattern, principal, host, operation, permission}.acl());
    }
  }
  co_return acls;
}

Task<Result<>> create_acls(Cluster& cluster, std::vector<Acl> acls) {
  return change<protocol::CreateAclsRequest>(cluster, std::move(acls), "creating", AclBinding::of);
}

Task<Result<>> delete_acls(Cluster& cluster, std::vector<Acl> acls) {
  return change<protocol::DeleteAclsRequest>(cluster, std::move(acls), "deleting", AclFilter::only);
}

Task<> await_acl(Cluster& cluster, Acl acl) {
  TaskGroup brokers(cluster.loop());
  for (const auto& [id, address] : cluster.metadata().brokers) brokers.spawn(await_on(cluster, address, acl));
  co_await brokers.join_for(spreading_time);
}

}  // namespace antipode::cluster
