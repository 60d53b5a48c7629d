#include "cluster/right_probes.h"

#include <algorithm>
#include <limits>

#include "cluster/topic_admin.h"
#include "protocol/cluster_messages.h"
#include "protocol/group_messages.h"
#include "protocol/transaction_messages.h"

namespace antipode::cluster {
namespace {

using protocol::ErrorCode;
using Names = std::vector<std::string>;

constexpr std::int8_t broker_resource = 4;

template <class Request>
Task<Lacking> probe(Cluster& cluster, Request request, std::string name, auto is_denied) {
  const auto response = co_await cluster.any_broker(Purpose::topics).call(std::move(request));
  if (!response) co_return fail(response.error());
  co_return is_denied(*response) ? Names{name} : Names{};
}

bool denied(const auto& answer) { return is_denial(answer.error_code); }
bool first_denied(const auto& answers) { return !answers.empty() && denied(answers.front()); }

}  // namespace

Task<Result<std::map<std::string, protocol::Operations>>> probe_topics(Cluster& cluster, Names topics) {
  protocol::MetadataRequest request{.allow_auto_topic_creation = false, .include_topic_authorized_operations = true};
  request.topics.emplace();
  for (std::string& name : topics) request.topics->push_back({.name = std::move(name)});
  const auto response = co_await cluster.any_broker(Purpose::metadata).call(std::move(request));
  if (!response) co_return fail(response.error());
  std::map<std::string, protocol::Operations> operations;
  for (const auto& topic : response->topics) {
    protocol::Operations told{static_cast<std::uint32_t>(topic.topic_authorized_operations)};
    // A broker that does not say is taken at its word that it denies nothing.
    if (topic.topic_authorized_operations < 0) told = protocol::Operations::on(Acl::Resource::topic);
    operations[topic.name.value_or("")] = denied(topic) ? protocol::Operations{} : told;
  }
  co_return operations;
}

Task<Lacking> probe_creating(Cluster& cluster, Names topics) {
  std::map<std::string, NewTopic> wanted;
  for (std::string& name : topics) wanted[std::move(name)] = {};
  Names lacking;
  for (const auto& [name, created] : co_await create_topics(cluster, std::move(wanted), true)) {
    if (created) continue;
    if (created.error().code == 0) co_return fail(created.error());
    if (is_denial(ErrorCode{created.error().code})) lacking.push_back(name);
  }
  co_return lacking;
}

Task<Lacking> probe_describing_groups(Cluster& cluster, Names groups) {
  if (groups.empty()) co_return {};
  protocol::DescribeGroupsRequest request{.groups = std::move(groups)};
  const auto response = co_await cluster.any_broker(Purpose::groups).call(std::move(request));
  if (!response) co_return fail(response.error());
  Names lacking;
  for (const auto& group : response->groups) {
    if (denied(group)) lacking.push_back(group.group_id);
  }
  co_return lacking;
}

Task<Lacking> probe_committing(Cluster& cluster, Names groups) {
  const auto group_denied = [](const protocol::OffsetCommitResponse& response) {
    return std::ranges::any_of(response.topics, [](const auto& topic) {
      return std::ranges::contains(topic.partitions, ErrorCode::group_authorization_failed,
                                   &protocol::OffsetCommitResponse::Partition::error_code);
    });
  };
  // No topic has this partition.
  const protocol::OffsetCommitRequest::Topic nowhere{
      .name = "antipode.probe", .partitions = {{.partition_index = std::numeric_limits<std::int32_t>::max()}}};
  std::vector<Lacking> answers(groups.size());
  TaskGroup calls(cluster.loop());
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const protocol::OffsetCommitRequest request{.group_id = groups[i], .topics = {nowhere}};
    calls.spawn(probe(cluster, request, groups[i], group_denied), answers[i]);
  }
  co_await calls.join();
  Names lacking;
  for (const Lacking& answer : answers) {
    if (!answer) co_return answer;
    lacking.append_range(*answer);
  }
  co_return lacking;
}

Task<Lacking> probe_transacting(Cluster& cluster, std::string transactional_id) {
  // No producer has this id.
  protocol::EndTxnRequest request{.transactional_id = transactional_id,
                                  .producer_id = std::numeric_limits<std::int64_t>::max()};
  return probe(cluster, std::move(request), std::move(transactional_id), denied<protocol::EndTxnResponse>);
}

Task<Lacking> probe_cluster(Cluster& cluster, Acl::Operation operation) {
  const std::string name(protocol::cluster_name);
  // No ACL has an empty name.
  const auto nothing = protocol::AclFilter::only({});
  if (operation == Acl::Operation::describe) {
    return probe(cluster, protocol::DescribeAclsRequest{nothing}, name, denied<protocol::DescribeAclsResponse>);
  }
  const auto any_denied = [](const auto& response) { return first_denied(response.results); };
  if (operation == Acl::Operation::alter) {
    return probe(cluster, protocol::DeleteAclsRequest{{nothing}}, name, any_denied);
  }
  return probe(cluster, protocol::DescribeConfigsRequest{.resources = {{.resource_type = broker_resource}}}, name,
               any_denied);
}

}  // namespace antipode::cluster
