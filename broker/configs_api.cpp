#include "broker/configs_api.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "broker/coordinator.h"
#include "broker/refusal.h"
#include "broker/router.h"
#include "broker/topic_rules.h"
#include "config/topic_keys.h"

namespace antipode::broker {
namespace {

using Config = protocol::DescribeConfigsResponse::Config;
using protocol::IncrementalAlterConfigsResponse;
using storage::Settings;

constexpr std::int8_t topic_resource = 2;
constexpr std::int8_t broker_resource = 4;
// Where a value comes from.
constexpr std::int8_t from_topic = 1;
constexpr std::int8_t from_file = 4;
constexpr std::int8_t from_default = 5;

std::vector<Config> describe_node(const Catalog& catalog) {
  std::vector<Config> configs;
  const auto add = [&](const char* name, const auto& value) {
    configs.push_back({.name = name, .value = fmt::to_string(value), .read_only = true, .config_source = from_default});
  };
  add("auto.create.topics.enable", true);
  add("broker.id", node_id);
  add("default.replication.factor", 1);
  add("delete.topic.enable", true);
  add("log.cleanup.policy", catalog.setting({}, "cleanup.policy"));
  add("log.message.timestamp.type", catalog.setting({}, "message.timestamp.type"));
  add("log.retention.bytes", catalog.setting({}, "retention.bytes"));
  add("log.retention.ms", catalog.setting({}, "retention.ms"));
  add("log.segment.bytes", catalog.setting({}, "segment.bytes"));
  add("message.max.bytes", catalog.setting({}, "max.message.bytes"));
  add("node.id", node_id);
  add("num.partitions", 1);
  add("producer.id.expiration.ms", to_ms(24h));
  add("socket.request.max.bytes", max_request_bytes);
  add("transaction.max.timeout.ms", max_transaction_timeout_ms);
  add("transactional.id.expiration.ms", to_ms(transactional_id_life));
  return configs;
}

}  // namespace

std::vector<Config> describe_settings(const Settings& own, const Settings& defaults) {
  std::vector<Config> configs;
  for (const config::TopicKey& key : config::topic_keys()) {
    Config config{.name = std::string(key.name), .config_type = static_cast<std::int8_t>(key.type)};
    for (const auto& [layer, source] : {std::pair(&own, from_topic), std::pair(&defaults, from_file)}) {
      const auto found = layer->find(key.name);
      if (found != layer->end()) config.synonyms.emplace_back(config.name, found->second, source);
    }
    config.synonyms.emplace_back(config.name, std::string(key.fallback), from_default);
    config.value = config.synonyms.front().value;
    config.config_source = config.synonyms.front().source;
    configs.push_back(std::move(config));
  }
  return configs;
}

Result<std::vector<Config>> ConfigsApi::describe(std::int8_t type, const std::string& name) const {
  if (type == topic_resource) {
    return catalog_.topic(name).transform(
        [&](const storage::Topic* topic) { return describe_settings(topic->settings, catalog_.defaults()); });
  }
  if (type == broker_resource && name.empty()) return {};  // The defaults set at run time, of which there are none.
  if (type == broker_resource && name == std::to_string(node_id)) return describe_node(catalog_);
  return refuse(ErrorCode::invalid_request, fmt::format("only topics and broker {} have settings", node_id));
}

protocol::DescribeConfigsResponse ConfigsApi::handle(const protocol::DescribeConfigsRequest& request, Call& /*call*/) {
  protocol::DescribeConfigsResponse response;
  std::set<std::pair<std::int8_t, std::string_view>> seen;
  for (const auto& [type, name, keys] : request.resources) {
    if (!seen.emplace(type, name).second) continue;
    auto& answer = response.results.emplace_back(ErrorCode::none, std::nullopt, type, name);
    auto configs = describe(type, name);
    if (!report(configs, answer)) continue;
    for (Config& config : *configs) {
      if (keys && !keys->empty() && !std::ranges::contains(*keys, config.name)) continue;
      if (!request.include_synonyms) config.synonyms = {};
      answer.configs.push_back(std::move(config));
    }
  }
  return response;
}

Task<Result<>> ConfigsApi::revise(std::string topic, Revise revision, bool rehearse) {
  while (revising_) co_await revised_.wait();
  auto settings = catalog_.topic(topic).and_then([&](const auto* found) { return revision(found->settings); });
  if (!settings) co_return fail(settings.error());
  if (rehearse) co_return {};
  revising_ = true;
  auto saved = co_await catalog_.store().configure_topic(topic, std::move(*settings));
  revising_ = false;
  revised_.notify();
  co_return saved;
}

template <class Request>
Task<IncrementalAlterConfigsResponse> ConfigsApi::alter(Request request, auto revision) {
  IncrementalAlterConfigsResponse response;
  for (const auto& asked : request.resources) {
    Result<> altered = refuse(ErrorCode::invalid_request, "only the settings of topics can be changed",
                              "set the node's under [local] in its file");
    if (asked.resource_type == topic_resource) {
      const Revise bound = [&](const Settings& own) { return revision(own, asked.configs); };
      altered = co_await revise(asked.resource_name, bound, request.validate_only);
    }
    report(altered,
           response.responses.emplace_back(ErrorCode::none, std::nullopt, asked.resource_type, asked.resource_name));
  }
  co_return response;
}

Task<IncrementalAlterConfigsResponse> ConfigsApi::handle(protocol::IncrementalAlterConfigsRequest request,
                                                         Call& /*call*/) {
  return alter(std::move(request), [this](const Settings& own, const auto& edits) {
    return edit_settings(own, catalog_.defaults(), edits);
  });
}

Task<IncrementalAlterConfigsResponse> ConfigsApi::handle(protocol::AlterConfigsRequest request, Call& /*call*/) {
  return alter(std::move(request), replace_settings);
}

}  // namespace antipode::broker
