#include "cluster/topic_admin.h"

#include <fmt/format.h>

#include <charconv>
#include <ranges>

#include "protocol/cluster_messages.h"

namespace antipode::cluster {
namespace {

using protocol::ErrorCode;

constexpr std::int8_t topic_resource = 2;
constexpr std::int8_t broker_resource = 4;
constexpr Duration controller_time = 20s;

// A failure for each name, which stands unless the response says otherwise.
template <class T>
ByTopic<T> unanswered(const auto& names, const auto& response) {
  const Error error =
      response ? Error{.what = "the broker did not answer", .outcome = Outcome::retryable} : response.error();
  ByTopic<T> results;
  for (const std::string& name : names) results.emplace(name, fail(error));
  return results;
}

Result<> outcome_of(const auto& entry, std::string_view verb, std::string_view topic, const Cluster& cluster) {
  if (entry.error_code == ErrorCode::none) return {};
  Error error = to_error(entry.error_code, fmt::format("{} '{}' on '{}'", verb, topic, cluster.name()));
  if constexpr (requires { entry.error_message; }) {
    if (!entry.error_message.value_or("").empty()) error.what += fmt::format(" ({})", *entry.error_message);
  }
  if (is_denial(entry.error_code)) error.fix = fmt::format("grant that right on '{}'", cluster.name());
  if (entry.error_code == ErrorCode::invalid_replication_factor)
    error.fix = "lower `replication_factor`, or start more brokers";
  if (entry.error_code == ErrorCode::invalid_config || entry.error_code == ErrorCode::policy_violation) {
    error.fix = "set that key in `topic_config`, or list it in `exclude_topic_config`";
  }
  return fail(error);
}

Settings to_settings(const protocol::DescribeConfigsResponse::Resource& resource) {
  Settings settings;
  for (const auto& config : resource.configs) {
    if (config.value) settings[config.name] = *config.value;
  }
  return settings;
}

// With ZooKeeper only the controller creates topics; with KRaft any broker forwards.
net::Connection& controller(Cluster& cluster) {
  const auto found = cluster.metadata().brokers.find(cluster.metadata().controller);
  return found == cluster.metadata().brokers.end() ? cluster.any_broker(Purpose::topics)
                                                   : cluster.connection(found->second, Purpose::topics);
}

}  // namespace

Task<ByTopic<Uuid>> look_up_topics(Cluster& cluster, std::vector<std::string> names) {
  if (names.empty()) co_return {};
  protocol::MetadataRequest request{.allow_auto_topic_creation = false};
  request.topics.emplace();
  for (const std::string& name : names) request.topics->push_back({.name = name});
  const auto response = co_await cluster.any_broker(Purpose::metadata).call(std::move(request));
  auto results = unanswered<Uuid>(names, response);
  if (!response) co_return results;
  for (const auto& topic : response->topics) {
    const std::string name = topic.name.value_or("");
    results[name] = outcome_of(topic, "looking up", name, cluster).transform([&] { return topic.topic_id; });
  }
  co_return results;
}

Task<bool> refresh_until(Cluster& cluster, std::function<bool()> listed) {
  Backoff backoff;
  for (const Time deadline = cluster.loop().now() + 10s; cluster.loop().now() < deadline;
       co_await backoff.wait(cluster.loop())) {
    if (co_await cluster.refresh() && listed()) co_return true;
  }
  co_return false;
}

Task<ByTopic<>> create_topics(Cluster& cluster, std::map<std::string, NewTopic> topics, bool rehearse) {
  // A controller refuses a request that makes more than 10,000 records: partitions and settings count.
  constexpr std::size_t records_per_request = 5000;
  ByTopic<> results;
  for (auto next = topics.begin(); next != topics.end();) {
    protocol::CreateTopicsRequest request{.timeout_ms = to_ms(controller_time), .validate_only = rehearse};
    std::vector<std::string> names;
    for (std::size_t records = 0; next != topics.end(); ++next) {
      const auto& [name, topic] = *next;
      records += 1 + topic.partitions + topic.settings.size();
      if (records > records_per_request && !names.empty()) break;
      names.push_back(name);
      request.topics.push_back(
          {.name = name, .num_partitions = topic.partitions, .replication_factor = topic.replication_factor});
      for (const auto& [key, value] : topic.settings) request.topics.back().configs.push_back({key, value});
    }
    const auto response = co_await controller(cluster).call(std::move(request), controller_time);
    results.merge(unanswered<void>(names, response));
    if (!response) continue;
    for (const auto& topic : response->topics) results[topic.name] = outcome_of(topic, "creating", topic.name, cluster);
  }
  co_return results;
}

Task<ByTopic<>> grow_topics(Cluster& cluster, std::map<std::string, std::int32_t> partition_counts) {
  if (partition_counts.empty()) co_return {};
  protocol::CreatePartitionsRequest request{.timeout_ms = to_ms(controller_time)};
  for (const auto& [name, count] : partition_counts) request.topics.push_back({.name = name, .count = count});
  const auto response = co_await controller(cluster).call(std::move(request), controller_time);
  auto results = unanswered<void>(std::views::keys(partition_counts), response);
  if (!response) co_return results;
  for (const auto& topic : response->results) {
    results[topic.name] = outcome_of(topic, "adding partitions to", topic.name, cluster);
  }
  co_return results;
}

Task<ByTopic<Settings>> describe_topics(Cluster& cluster, std::vector<std::string> names,
                                        std::vector<std::string> keys) {
  if (names.empty()) co_return {};
  protocol::DescribeConfigsRequest request;
  for (const std::string& name : names) request.resources.push_back({topic_resource, name, keys});
  const auto response = co_await cluster.any_broker(Purpose::topics).call(std::move(request));
  auto results = unanswered<Settings>(names, response);
  if (!response) co_return results;
  for (const auto& topic : response->results) {
    results[topic.resource_name] =
        outcome_of(topic, "reading the settings of", topic.resource_name, cluster).transform([&] {
          return to_settings(topic);
        });
  }
  co_return results;
}

Task<ByTopic<>> alter_topics(Cluster& cluster, std::map<std::string, SettingChanges> changes) {
  if (changes.empty()) co_return {};
  constexpr std::int8_t set = 0;
  constexpr std::int8_t remove = 1;
  protocol::IncrementalAlterConfigsRequest request;
  for (const auto& [name, settings] : changes) {
    request.resources.push_back({.resource_type = topic_resource, .resource_name = name});
    for (const auto& [key, value] : settings)
      request.resources.back().configs.push_back({key, value ? set : remove, value});
  }
  const auto response = co_await controller(cluster).call(std::move(request), controller_time);
  auto results = unanswered<void>(std::views::keys(changes), response);
  if (!response) co_return results;
  for (const auto& topic : response->responses) {
    results[topic.resource_name] = outcome_of(topic, "changing the settings of", topic.resource_name, cluster);
  }
  co_return results;
}

Task<std::int64_t> producer_expiry_ms(Cluster& cluster) {
  const std::vector<std::string> keys{"producer.id.expiration.ms",
                                      "transactional.id.expiration.ms"};  // From 3.4; before.
  std::map<Address, protocol::DescribeConfigsRequest> requests;
  for (const auto& [id, address] : cluster.metadata().brokers) {
    requests[address].resources.push_back({broker_resource, std::to_string(id), keys});
  }
  std::int64_t shortest = to_ms(24h);
  for (const auto& [address, response] : co_await cluster.call_each(std::move(requests), Purpose::takeover)) {
    if (!response || response->results.empty()) continue;
    const Settings settings = to_settings(response->results.front());
    shortest =
        std::min(shortest, number_in(settings, keys[0]).value_or(number_in(settings, keys[1]).value_or(shortest)));
  }
  co_return shortest;
}

std::optional<std::int64_t> number_in(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  if (found == settings.end()) return std::nullopt;
  std::int64_t number = 0;
  const char* end = std::to_address(found->second.end());
  const auto [stop, error] = std::from_chars(found->second.data(), end, number);
  return error == std::errc{} && stop == end ? std::optional(number) : std::nullopt;
}

}  // namespace antipode::cluster
