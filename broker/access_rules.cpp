#include "broker/access_rules.h"

#include <algorithm>
#include <ranges>

#include "broker/produce_api.h"
#include "broker/refusal.h"

namespace antipode::broker {
namespace {

using namespace protocol;
using Operation = Acl::Operation;
using Resource = Acl::Resource;

constexpr ErrorCode topic_denied = ErrorCode::topic_authorization_failed;
constexpr ErrorCode group_denied = ErrorCode::group_authorization_failed;
constexpr ErrorCode cluster_denied = ErrorCode::cluster_authorization_failed;
constexpr ErrorCode transaction_denied = ErrorCode::transactional_id_authorization_failed;
constexpr std::int8_t topic_settings = 2;

Operations operations(Inquiry inquiry, Resource resource, std::string_view name) {
  return inquiry.authoriser.allowed(*inquiry.call.peer, resource, name);
}

std::int32_t operations_field(Inquiry inquiry, Resource resource, std::string_view name) {
  return static_cast<std::int32_t>(operations(inquiry, resource, name).bits);
}

// For what is merely left out of a list, or has another way in. Nothing is logged.
bool has(Inquiry inquiry, Operation operation, Resource resource, std::string_view name = cluster_name) {
  return operations(inquiry, resource, name).has(operation);
}

bool may(Inquiry inquiry, Operation operation, Resource resource, std::string_view name = cluster_name) {
  if (has(inquiry, operation, resource, name)) return true;
  inquiry.authoriser.note_denial(*inquiry.call.peer, operation, resource, name);
  return false;
}

// As in the handlers, an id beats a name. An id that no topic has is left to them to refuse.
bool may_use_topic(Inquiry inquiry, Operation operation, std::string_view name, Uuid id) {
  if (id.nil()) return may(inquiry, operation, Resource::topic, name);
  const auto topic = inquiry.catalog.topic(name, id);
  return !topic || may(inquiry, operation, Resource::topic, (*topic)->name);
}

// Removes the entries that are not `allowed`, and gives them. Allocates nothing if all are.
template <class Entry>
std::vector<Entry> take_denied(std::vector<Entry>& entries, const auto& allowed) {
  std::vector<Entry> denied;
  std::erase_if(entries, [&](Entry& entry) {
    if (allowed(entry)) return false;
    denied.push_back(std::move(entry));
    return true;
  });
  return denied;
}

template <class Entry>
std::vector<Entry> take_denied_topics(std::vector<Entry>& topics, Inquiry inquiry, Operation operation) {
  return take_denied(topics, [&](const Entry& topic) { return may(inquiry, operation, Resource::topic, topic.name); });
}

// Appends `answer(entry)` for each denied entry to one list of the response.
template <class Request, class Entry, class Answer>
Ruling<Request> answering(std::vector<Entry> denied, std::vector<Answer> Request::Response::* list, auto answer) {
  if (denied.empty()) return {};
  return {.amend = [denied = std::move(denied), list, answer](Request::Response& response) {
    for (const Entry& entry : denied) (response.*list).push_back(answer(entry));
  }};
}

template <class Request>
Ruling<Request> allowed_if(bool allowed, ErrorCode code) {
  if (allowed) return {};
  return {.refusal = typename Request::Response{.error_code = code}};
}

auto each(const auto& entries, const auto& answer) {
  return std::ranges::to<std::vector>(entries | std::views::transform(answer));
}

// For the requests that have offsets of a group, by topic and partition.
auto offsets_refused(ErrorCode code) {
  return [code](const auto& topic) {
    return OffsetCommitResponse::Topic{topic.name, each(topic.partitions, [&](const auto& partition) {
                                         return OffsetCommitResponse::Partition{partition.partition_index, code};
                                       })};
  };
}

template <class Request>
Ruling<Request> screen_offsets(Request& request, Inquiry inquiry) {
  return answering<Request>(take_denied_topics(request.topics, inquiry, Operation::read), &Request::Response::topics,
                            offsets_refused(topic_denied));
}

bool may_configure(Inquiry inquiry, Operation operation, const auto& resource) {
  return resource.resource_type == topic_settings ? may(inquiry, operation, Resource::topic, resource.resource_name)
                                                  : may(inquiry, operation, Resource::cluster);
}

template <class Request, class Answer>
Ruling<Request> screen_settings(Request& request, Inquiry inquiry, Operation operation,
                                std::vector<Answer> Request::Response::* list) {
  auto denied =
      take_denied(request.resources, [&](const auto& asked) { return may_configure(inquiry, operation, asked); });
  return answering<Request>(std::move(denied), list, [](const auto& asked) {
    return Answer{.error_code = asked.resource_type == topic_settings ? topic_denied : cluster_denied,
                  .resource_type = asked.resource_type,
                  .resource_name = asked.resource_name};
  });
}

template <class Request>
Ruling<Request> screen_acl_change(std::size_t entries, Inquiry inquiry) {
  if (may(inquiry, Operation::alter, Resource::cluster)) return {};
  typename Request::Response response;
  response.results.assign(entries, {.error_code = cluster_denied});
  return {.refusal = std::move(response)};
}

bool may_create(Inquiry inquiry, std::string_view topic) {
  return has(inquiry, Operation::create, Resource::cluster) || may(inquiry, Operation::create, Resource::topic, topic);
}

bool may_transact(Inquiry inquiry, std::string_view id) {
  return may(inquiry, Operation::write, Resource::transactional_id, id);
}

bool may_consume(Inquiry inquiry, std::string_view group) {
  return may(inquiry, Operation::read, Resource::group, group);
}

void add_refused_positions(const std::vector<OffsetFetchRequest::Topic>& asked, ErrorCode code,
                           std::vector<OffsetFetchResponse::Topic>& topics) {
  const auto refused = [code](std::int32_t index) {
    return OffsetFetchResponse::Partition{
        .partition_index = index, .committed_offset = -1, .metadata = "", .error_code = code};
  };
  for (const auto& [name, indexes] : asked) topics.emplace_back(name, each(indexes, refused));
}

// Gives what completes the answer about one group.
auto screen_positions(std::optional<std::vector<OffsetFetchRequest::Topic>>& asked, Inquiry inquiry) {
  std::vector<OffsetFetchRequest::Topic> denied;
  if (asked) denied = take_denied_topics(*asked, inquiry, Operation::describe);
  return [denied = std::move(denied), inquiry](std::vector<OffsetFetchResponse::Topic>& topics) {
    std::erase_if(topics,
                  [&](const auto& topic) { return !has(inquiry, Operation::describe, Resource::topic, topic.name); });
    add_refused_positions(denied, topic_denied, topics);
  };
}

}  // namespace

Ruling<ProduceRequest> screen(ProduceRequest& request, Inquiry inquiry) {
  if (names_too_many(request)) return {};  // The handler refuses it whole, and answers for no partition.
  const bool may_write = !request.transactional_id || may_transact(inquiry, *request.transactional_id);
  auto denied = take_denied(request.topic_data, [&](const auto& topic) {
    return may_write && may_use_topic(inquiry, Operation::write, topic.name, topic.topic_id);
  });
  if (denied.empty()) return {};
  const ErrorCode code = may_write ? topic_denied : transaction_denied;
  return {.amend = [denied = std::move(denied), code, &call = inquiry.call](ProduceResponse& response) {
    if (call.silent) call.hang_up = to_error(code, "producing with acks=0");
    for (const auto& [name, id, partitions] : denied) {
      response.responses.emplace_back(name, id, each(partitions, [&](const auto& partition) {
                                        return ProduceResponse::Partition{
                                            .index = partition.index, .error_code = code, .base_offset = -1};
                                      }));
    }
  }};
}

// A session remembers topics that later requests do not name. So it never holds a denied one, and it ends when the ACLs
// change: the client then names them all again.
Ruling<FetchRequest> screen(FetchRequest& request, Inquiry inquiry) {
  auto denied = take_denied(request.topics, [&](const auto& topic) {
    return may_use_topic(inquiry, Operation::read, topic.topic, topic.topic_id);
  });
  net::Peer& peer = *inquiry.call.peer;
  const std::uint64_t revision = inquiry.authoriser.revision();
  if (std::exchange(peer.memory_revision, revision) != revision || !denied.empty()) peer.memory.reset();
  if (denied.empty()) return {};
  if (request.session_epoch > 0) return allowed_if<FetchRequest>(false, ErrorCode::fetch_session_id_not_found);
  request.session_epoch = -1;
  return answering<FetchRequest>(std::move(denied), &FetchResponse::responses, [](const FetchRequest::Topic& topic) {
    return FetchResponse::Topic{topic.topic, topic.topic_id, each(topic.partitions, [](const auto& asked) {
                                  return FetchResponse::Partition{.partition_index = asked.partition,
                                                                  .error_code = topic_denied,
                                                                  .high_watermark = -1};
                                })};
  });
}

Ruling<ListOffsetsRequest> screen(ListOffsetsRequest& request, Inquiry inquiry) {
  auto denied = take_denied_topics(request.topics, inquiry, Operation::describe);
  return answering<ListOffsetsRequest>(std::move(denied), &ListOffsetsResponse::topics, [](const auto& topic) {
    return ListOffsetsResponse::Topic{topic.name, each(topic.partitions, [](const auto& asked) {
                                        return ListOffsetsResponse::Partition{.partition_index = asked.partition_index,
                                                                              .error_code = topic_denied};
                                      })};
  });
}

Ruling<OffsetForLeaderEpochRequest> screen(OffsetForLeaderEpochRequest& request, Inquiry inquiry) {
  using Response = OffsetForLeaderEpochResponse;
  if (has(inquiry, Operation::cluster_action, Resource::cluster)) return {};
  auto denied = take_denied(request.topics, [&](const auto& asked) {
    return may(inquiry, Operation::describe, Resource::topic, asked.topic);
  });
  return answering<OffsetForLeaderEpochRequest>(std::move(denied), &Response::topics, [](const auto& topic) {
    return Response::Topic{topic.topic, each(topic.partitions, [](const auto& asked) {
                             return Response::Partition{.error_code = topic_denied, .partition = asked.partition};
                           })};
  });
}

Ruling<DeleteRecordsRequest> screen(DeleteRecordsRequest& request, Inquiry inquiry) {
  auto denied = take_denied_topics(request.topics, inquiry, Operation::remove);
  return answering<DeleteRecordsRequest>(std::move(denied), &DeleteRecordsResponse::topics, [](const auto& topic) {
    return DeleteRecordsResponse::Topic{topic.name, each(topic.partitions, [](const auto& asked) {
                                          return DeleteRecordsResponse::Partition{asked.partition_index, -1,
                                                                                  topic_denied};
                                        })};
  });
}

Ruling<MetadataRequest> screen(MetadataRequest& request, Inquiry inquiry) {
  std::vector<MetadataRequest::Topic> denied;
  const bool lists_all = !request.topics || (inquiry.call.version == 0 && request.topics->empty());
  if (!lists_all) {
    denied = take_denied(*request.topics, [&](const MetadataRequest::Topic& asked) {
      const std::string name = asked.name.value_or("");
      const bool creates = request.allow_auto_topic_creation && asked.topic_id.nil() && !inquiry.catalog.topic(name);
      return may_use_topic(inquiry, Operation::describe, name, asked.topic_id) &&
             (!creates || may_create(inquiry, name));
    });
  }
  // In version 0, a list that is now empty means every topic.
  const bool wants_none = !lists_all && request.topics->empty();
  return {.amend = [denied = std::move(denied), inquiry, wants_none,
                    on_topics = request.include_topic_authorized_operations,
                    on_cluster = request.include_cluster_authorized_operations](MetadataResponse& response) {
    std::erase_if(response.topics, [&](MetadataResponse::Topic& topic) {
      if (topic.error_code == ErrorCode::unknown_topic_id) return false;
      const Operations allowed = operations(inquiry, Resource::topic, topic.name.value_or(""));
      if (on_topics) topic.topic_authorized_operations = static_cast<std::int32_t>(allowed.bits);
      return wants_none || !allowed.has(Operation::describe);
    });
    for (const auto& [id, name] : denied)
      response.topics.push_back({.error_code = topic_denied, .name = name, .topic_id = id});
    if (!on_cluster) return;
    const bool describes = has(inquiry, Operation::describe, Resource::cluster);
    response.cluster_authorized_operations = describes ? operations_field(inquiry, Resource::cluster, cluster_name) : 0;
  }};
}

Ruling<FindCoordinatorRequest> screen(FindCoordinatorRequest& request, Inquiry inquiry) {
  const Resource resource = request.key_type == 0 ? Resource::group : Resource::transactional_id;
  const ErrorCode code = request.key_type == 0 ? group_denied : transaction_denied;
  const auto allowed = [&](const std::string& key) { return may(inquiry, Operation::describe, resource, key); };
  if (inquiry.call.version < 4 && !allowed(request.key)) {
    return {.refusal = FindCoordinatorResponse{.error_code = code, .node_id = -1, .port = -1}};
  }
  return answering<FindCoordinatorRequest>(take_denied(request.coordinator_keys, allowed),
                                           &FindCoordinatorResponse::coordinators, [code](const std::string& key) {
                                             return FindCoordinatorResponse::Coordinator{
                                                 .key = key, .node_id = -1, .port = -1, .error_code = code};
                                           });
}

Ruling<CreateTopicsRequest> screen(CreateTopicsRequest& request, Inquiry inquiry) {
  auto denied = take_denied(request.topics, [&](const auto& topic) { return may_create(inquiry, topic.name); });
  return {.amend = [denied = std::move(denied), inquiry](CreateTopicsResponse& response) {
    for (CreateTopicsResponse::Topic& topic : response.topics) {
      if (!topic.configs || has(inquiry, Operation::describe_configs, Resource::topic, topic.name)) continue;
      topic = {.name = topic.name, .topic_id = topic.topic_id, .topic_config_error_code = topic_denied};
    }
    for (const auto& topic : denied) response.topics.push_back({.name = topic.name, .error_code = topic_denied});
  }};
}

Ruling<CreatePartitionsRequest> screen(CreatePartitionsRequest& request, Inquiry inquiry) {
  auto denied = take_denied_topics(request.topics, inquiry, Operation::alter);
  return answering<CreatePartitionsRequest>(
      std::move(denied), &CreatePartitionsResponse::results, [](const auto& topic) {
        return CreatePartitionsResponse::Topic{.name = topic.name, .error_code = topic_denied};
      });
}

Ruling<DeleteTopicsRequest> screen(DeleteTopicsRequest& request, Inquiry inquiry) {
  for (std::string& name : std::exchange(request.topic_names, {})) request.topics.push_back({.name = std::move(name)});
  auto denied = take_denied(request.topics, [&](const auto& topic) {
    return may_use_topic(inquiry, Operation::remove, topic.name.value_or(""), topic.topic_id);
  });
  return answering<DeleteTopicsRequest>(
      std::move(denied), &DeleteTopicsResponse::responses, [inquiry](const auto& topic) {
        const std::string name = topic.name.value_or("");
        const bool known_missing = topic.topic_id.nil() && !inquiry.catalog.topic(name) &&
                                   has(inquiry, Operation::describe, Resource::topic, name);
        return DeleteTopicsResponse::Topic{topic.name, topic.topic_id,
                                           known_missing ? ErrorCode::unknown_topic_or_partition : topic_denied};
      });
}

Ruling<DescribeConfigsRequest> screen(DescribeConfigsRequest& request, Inquiry inquiry) {
  return screen_settings(request, inquiry, Operation::describe_configs, &DescribeConfigsResponse::results);
}

Ruling<AlterConfigsRequest> screen(AlterConfigsRequest& request, Inquiry inquiry) {
  return screen_settings(request, inquiry, Operation::alter_configs, &IncrementalAlterConfigsResponse::responses);
}

Ruling<IncrementalAlterConfigsRequest> screen(IncrementalAlterConfigsRequest& request, Inquiry inquiry) {
  return screen_settings(request, inquiry, Operation::alter_configs, &IncrementalAlterConfigsResponse::responses);
}

Ruling<DescribeAclsRequest> screen(DescribeAclsRequest& /*request*/, Inquiry inquiry) {
  return allowed_if<DescribeAclsRequest>(may(inquiry, Operation::describe, Resource::cluster), cluster_denied);
}

Ruling<CreateAclsRequest> screen(CreateAclsRequest& request, Inquiry inquiry) {
  return screen_acl_change<CreateAclsRequest>(request.creations.size(), inquiry);
}

Ruling<DeleteAclsRequest> screen(DeleteAclsRequest& request, Inquiry inquiry) {
  return screen_acl_change<DeleteAclsRequest>(request.filters.size(), inquiry);
}

Ruling<JoinGroupRequest> screen(JoinGroupRequest& request, Inquiry inquiry) {
  return allowed_if<JoinGroupRequest>(may_consume(inquiry, request.group_id), group_denied);
}

Ruling<SyncGroupRequest> screen(SyncGroupRequest& request, Inquiry inquiry) {
  return allowed_if<SyncGroupRequest>(may_consume(inquiry, request.group_id), group_denied);
}

Ruling<HeartbeatRequest> screen(HeartbeatRequest& request, Inquiry inquiry) {
  return allowed_if<HeartbeatRequest>(may_consume(inquiry, request.group_id), group_denied);
}

Ruling<LeaveGroupRequest> screen(LeaveGroupRequest& request, Inquiry inquiry) {
  return allowed_if<LeaveGroupRequest>(may_consume(inquiry, request.group_id), group_denied);
}

Ruling<ListGroupsRequest> screen(ListGroupsRequest& /*request*/, Inquiry inquiry) {
  if (has(inquiry, Operation::describe, Resource::cluster)) return {};
  return {.amend = [inquiry](ListGroupsResponse& response) {
    std::erase_if(response.groups, [&](const auto& group) {
      return !has(inquiry, Operation::describe, Resource::group, group.group_id);
    });
  }};
}

Ruling<DescribeGroupsRequest> screen(DescribeGroupsRequest& request, Inquiry inquiry) {
  auto denied = take_denied(request.groups,
                            [&](const auto& id) { return may(inquiry, Operation::describe, Resource::group, id); });
  return {.amend = [denied = std::move(denied), inquiry,
                    with_operations = request.include_authorized_operations](DescribeGroupsResponse& response) {
    for (auto& group : response.groups) {
      if (with_operations) group.authorized_operations = operations_field(inquiry, Resource::group, group.group_id);
    }
    for (const std::string& id : denied) response.groups.push_back({.error_code = group_denied, .group_id = id});
  }};
}

Ruling<DeleteGroupsRequest> screen(DeleteGroupsRequest& request, Inquiry inquiry) {
  auto denied = take_denied(request.groups_names,
                            [&](const auto& id) { return may(inquiry, Operation::remove, Resource::group, id); });
  return answering<DeleteGroupsRequest>(std::move(denied), &DeleteGroupsResponse::results, [](const std::string& id) {
    return DeleteGroupsResponse::Group{.group_id = id, .error_code = group_denied};
  });
}

Ruling<OffsetCommitRequest> screen(OffsetCommitRequest& request, Inquiry inquiry) {
  if (may_consume(inquiry, request.group_id)) return screen_offsets(request, inquiry);
  return {.refusal = OffsetCommitResponse{.topics = each(request.topics, offsets_refused(group_denied))}};
}

Ruling<OffsetFetchRequest> screen(OffsetFetchRequest& request, Inquiry inquiry) {
  const auto allowed = [&](const auto& group) {
    return may(inquiry, Operation::describe, Resource::group, group.group_id);
  };
  if (inquiry.call.version >= 8) {
    auto denied = take_denied(request.groups, allowed);
    std::map<std::string, decltype(screen_positions(request.topics, inquiry))> amendments;
    for (auto& [id, topics] : request.groups) amendments.emplace(id, screen_positions(topics, inquiry));
    return {.amend = [denied = std::move(denied), amendments = std::move(amendments)](OffsetFetchResponse& response) {
      for (auto& group : response.groups) amendments.at(group.group_id)(group.topics);
      for (const auto& group : denied)
        response.groups.push_back({.group_id = group.group_id, .error_code = group_denied});
    }};
  }
  if (allowed(request)) {
    return {.amend = [amend = screen_positions(request.topics, inquiry)](OffsetFetchResponse& response) {
      amend(response.topics);
    }};
  }
  OffsetFetchResponse refusal{.error_code = group_denied};
  // Version 1 has no field for the group's error.
  if (inquiry.call.version == 1 && request.topics) add_refused_positions(*request.topics, group_denied, refusal.topics);
  return {.refusal = std::move(refusal)};
}

Ruling<OffsetDeleteRequest> screen(OffsetDeleteRequest& request, Inquiry inquiry) {
  if (may(inquiry, Operation::remove, Resource::group, request.group_id)) return screen_offsets(request, inquiry);
  return {.refusal = OffsetDeleteResponse{.error_code = group_denied}};
}

Ruling<InitProducerIdRequest> screen(InitProducerIdRequest& request, Inquiry inquiry) {
  if (request.transactional_id) {
    return allowed_if<InitProducerIdRequest>(may_transact(inquiry, *request.transactional_id), transaction_denied);
  }
  return allowed_if<InitProducerIdRequest>(inquiry.authoriser.may_write_some_topic(*inquiry.call.peer) ||
                                               may(inquiry, Operation::idempotent_write, Resource::cluster),
                                           cluster_denied);
}

// All or nothing.
Ruling<AddPartitionsToTxnRequest> screen(AddPartitionsToTxnRequest& request, Inquiry inquiry) {
  const bool may_write = may_transact(inquiry, request.transactional_id);
  const auto denied = take_denied(request.topics, [&](const auto& topic) {
    return may_write && may(inquiry, Operation::write, Resource::topic, topic.name);
  });
  if (may_write && denied.empty()) return {};
  AddPartitionsToTxnResponse refusal;
  const auto refuse_all = [&](const auto& topics, ErrorCode code) {
    for (const auto& [name, indexes] : topics) {
      refusal.results.emplace_back(
          name, each(indexes, [&](std::int32_t index) { return AddPartitionsToTxnResponse::Partition{index, code}; }));
    }
  };
  refuse_all(denied, may_write ? topic_denied : transaction_denied);
  refuse_all(request.topics, ErrorCode::operation_not_attempted);
  return {.refusal = std::move(refusal)};
}

Ruling<AddOffsetsToTxnRequest> screen(AddOffsetsToTxnRequest& request, Inquiry inquiry) {
  if (!may_transact(inquiry, request.transactional_id))
    return allowed_if<AddOffsetsToTxnRequest>(false, transaction_denied);
  return allowed_if<AddOffsetsToTxnRequest>(may_consume(inquiry, request.group_id), group_denied);
}

Ruling<TxnOffsetCommitRequest> screen(TxnOffsetCommitRequest& request, Inquiry inquiry) {
  if (!may_transact(inquiry, request.transactional_id)) return {.refusal = refuse_commit(request, transaction_denied)};
  if (!may_consume(inquiry, request.group_id)) return {.refusal = refuse_commit(request, group_denied)};
  return screen_offsets(request, inquiry);
}

Ruling<EndTxnRequest> screen(EndTxnRequest& request, Inquiry inquiry) {
  return allowed_if<EndTxnRequest>(may_transact(inquiry, request.transactional_id), transaction_denied);
}

}  // namespace antipode::broker
