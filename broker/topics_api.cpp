#include "broker/topics_api.h"

#include <map>
#include <set>

#include "base/log.h"
#include "broker/configs_api.h"
#include "broker/refusal.h"
#include "broker/topic_rules.h"

namespace antipode::broker {
namespace {

using protocol::CreateTopicsResponse;
using protocol::MetadataResponse;

MetadataResponse::Topic describe(const storage::Topic& topic) {
  MetadataResponse::Topic answer{.name = topic.name, .topic_id = topic.id};
  answer.partitions.reserve(topic.partitions.size());
  for (std::int32_t index = 0; index < std::ssize(topic.partitions); ++index) {
    answer.partitions.push_back({.partition_index = index,
                                 .leader_id = node_id,
                                 .leader_epoch = storage::leader_epoch,
                                 .replica_nodes = {node_id},
                                 .isr_nodes = {node_id}});
  }
  return answer;
}

}  // namespace

Task<MetadataResponse::Topic> TopicsApi::look_up(protocol::MetadataRequest::Topic asked, bool may_create) {
  const std::string name = asked.name.value_or("");
  MetadataResponse::Topic answer{.name = asked.name, .topic_id = asked.topic_id};
  if (may_create && asked.topic_id.nil() && !catalog_.topic(name)) {
    protocol::CreateTopicsRequest::Topic wanted{.name = name, .num_partitions = -1, .replication_factor = -1};
    const auto created = co_await create(std::move(wanted), false);
    if (created.error_code == ErrorCode::invalid_topic_exception) {
      answer.error_code = created.error_code;
      co_return answer;
    }
  }
  const auto topic = catalog_.topic(name, asked.topic_id);
  co_return report(topic, answer) ? describe(**topic) : answer;
}

Task<MetadataResponse> TopicsApi::handle(protocol::MetadataRequest request, Call& call) {
  MetadataResponse response{.brokers = {{.node_id = node_id, .host = advertised_.host, .port = advertised_.port}},
                            .cluster_id = catalog_.store().cluster_id(),
                            .controller_id = node_id};
  if (!request.topics || (call.version == 0 && request.topics->empty())) {
    for (const auto& [name, topic] : catalog_.store().topics()) {
      if (!name.starts_with(private_prefix)) response.topics.push_back(describe(topic));
    }
    co_return response;
  }
  std::set<std::pair<Uuid, std::string>> seen;
  for (auto& asked : *request.topics) {
    if (!seen.emplace(asked.topic_id, asked.topic_id.nil() ? asked.name.value_or("") : "").second) continue;
    response.topics.push_back(co_await look_up(std::move(asked), request.allow_auto_topic_creation));
  }
  co_return response;
}

protocol::FindCoordinatorResponse TopicsApi::handle(const protocol::FindCoordinatorRequest& request, Call& /*call*/) {
  // Groups and transactions; later kinds, such as share groups, are not served.
  const ErrorCode code = request.key_type == 0 || request.key_type == 1 ? ErrorCode::none : ErrorCode::invalid_request;
  protocol::FindCoordinatorResponse response{
      .error_code = code, .node_id = node_id, .host = advertised_.host, .port = advertised_.port};
  // An answer is many times the size of its key.
  constexpr std::size_t most_keys = 200'000;
  if (request.coordinator_keys.size() > most_keys)
    return {.coordinators = {{.error_code = ErrorCode::invalid_request}}};
  for (const std::string& key : request.coordinator_keys) {
    response.coordinators.emplace_back(key, node_id, advertised_.host, advertised_.port, code);
  }
  return response;
}

Task<CreateTopicsResponse::Topic> TopicsApi::create(protocol::CreateTopicsRequest::Topic asked, bool rehearse) {
  storage::Store& store = catalog_.store();
  CreateTopicsResponse::Topic answer{.name = asked.name};
  const auto plan = plan_topic(asked);
  if (!report(plan, answer)) co_return answer;
  if (!report(store.check_new_topic(asked.name, plan->partitions, plan->settings), answer)) co_return answer;
  if (!rehearse) {
    const auto id = co_await store.create_topic(asked.name, plan->partitions, plan->settings);
    if (!report(id, answer)) co_return answer;
    answer.topic_id = *id;
  }
  answer.num_partitions = plan->partitions;
  answer.replication_factor = 1;
  auto& configs = answer.configs.emplace();
  for (auto& config : describe_settings(plan->settings, catalog_.defaults())) {
    configs.push_back(
        {.name = std::move(config.name), .value = std::move(config.value), .config_source = config.config_source});
  }
  co_return answer;
}

Task<CreateTopicsResponse> TopicsApi::handle(protocol::CreateTopicsRequest request, Call& /*call*/) {
  constexpr std::size_t most_topics = 10'000;
  std::map<std::string, int> mentions;
  for (const auto& asked : request.topics) ++mentions[asked.name];
  CreateTopicsResponse response;
  response.topics.reserve(mentions.size());  // Keeps their addresses.
  TaskGroup creations(loop_);
  for (auto& asked : request.topics) {
    const int count = std::exchange(mentions.at(asked.name), 0);
    if (count == 0) continue;
    auto& answer = response.topics.emplace_back(asked.name);
    if (mentions.size() > most_topics) {
      report(Result<>(refuse(ErrorCode::policy_violation, "a request may create at most 10,000 topics")), answer);
    } else if (count > 1) {
      report(Result<>(refuse(ErrorCode::invalid_request, "the request names the topic twice")), answer);
    } else {
      creations.spawn(create(std::move(asked), request.validate_only), answer);
    }
  }
  co_await creations.join();
  co_return std::move(response);
}

Task<protocol::CreatePartitionsResponse> TopicsApi::handle(protocol::CreatePartitionsRequest request, Call& /*call*/) {
  protocol::CreatePartitionsResponse response;
  for (const auto& asked : request.topics) {
    Result<> grown = catalog_.topic(asked.name).and_then([&](const storage::Topic* topic) {
      return check_growth(asked, static_cast<std::int32_t>(topic->partitions.size()));
    });
    if (grown && !request.validate_only) grown = co_await catalog_.store().grow_topic(asked.name, asked.count);
    report(grown, response.results.emplace_back(asked.name));
  }
  co_return response;
}

Task<protocol::DeleteTopicsResponse> TopicsApi::handle(protocol::DeleteTopicsRequest request, Call& /*call*/) {
  for (std::string& name : request.topic_names) request.topics.push_back({.name = std::move(name)});
  protocol::DeleteTopicsResponse response;
  for (const auto& asked : request.topics) {
    auto& answer = response.responses.emplace_back(asked.name, asked.topic_id);
    const auto topic = catalog_.topic(asked.name.value_or(""), asked.topic_id);
    if (!report(topic, answer)) continue;
    const std::string name = (*topic)->name;
    answer.name = name;
    answer.topic_id = (*topic)->id;
    const auto deleted = co_await catalog_.store().delete_topic(name);
    if (!report(deleted, answer)) continue;
    if (const auto forgotten = co_await groups_.forget_topic(name); !forgotten) {
      log::warning("groups' offsets in the deleted topic '{}' remain: {}", name, forgotten.error().what);
    }
  }
  co_return response;
}

}  // namespace antipode::broker
