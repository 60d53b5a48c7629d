#include "cluster/cluster.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "net/credentials.h"
#include "net/refusal.h"
#include "protocol/cluster_messages.h"

namespace antipode::cluster {
namespace {

// How long one broker may be silent before the next is asked as well.
constexpr Duration head_start = 1s;

Metadata to_metadata(protocol::MetadataResponse response) {
  Metadata metadata{.cluster_id = response.cluster_id.value_or(""), .controller = response.controller_id};
  for (auto& broker : response.brokers) {
    metadata.brokers[broker.node_id] = {std::move(broker.host), static_cast<std::uint16_t>(broker.port)};
  }
  for (auto& topic : response.topics) {
    if (!topic.name || topic.partitions.empty()) continue;
    TopicInfo& info = metadata.topics[std::move(*topic.name)];
    info.id = topic.topic_id;
    info.partitions.resize(topic.partitions.size());
    for (const auto& partition : topic.partitions) {
      if (partition.partition_index < 0 || std::cmp_greater_equal(partition.partition_index, info.partitions.size()))
        continue;
      info.partitions[partition.partition_index] = {
          .leader = partition.leader_id,
          .leader_epoch = partition.leader_epoch,
          .replicas = static_cast<std::int32_t>(partition.replica_nodes.size()),
          .in_sync = static_cast<std::int32_t>(partition.isr_nodes.size())};
    }
  }
  return metadata;
}

}  // namespace

Cluster::Cluster(Environment environment, config::Cluster config)
    : environment_(environment), config_(std::move(config)), refreshed_(loop()), tasks_(loop()) {
  if (config_.tls || config_.sasl) credentials_ = net::Credentials::shared(loop(), config_.tls, config_.sasl);
}

net::Connection& Cluster::connection(const Address& address, Purpose purpose) {
  auto& connection = connections_[{address, purpose}];
  if (!connection) connection = new_connection(address);
  return *connection;
}

std::unique_ptr<net::Connection> Cluster::new_connection(const Address& address) const {
  return std::make_unique<net::Connection>(loop(), config_.local ? *environment_.local : environment_.network, address,
                                           credentials_);
}

Task<Result<>> Cluster::refresh() {
  const bool idle = refreshes_ended_ == refreshes_wanted_;
  const std::uint64_t mine = refreshes_wanted_ = refreshes_started_ + 1;
  if (idle) tasks_.spawn(serve_refreshes());
  while (refreshes_ended_ < mine) co_await refreshed_.wait();
  co_return last_refresh_;
}

Task<> Cluster::serve_refreshes() {
  while (refreshes_ended_ < refreshes_wanted_) {
    ++refreshes_started_;
    last_refresh_ = co_await read_metadata();
    ++refreshes_ended_;
    refreshed_.notify();
  }
}

Task<Result<>> Cluster::read_metadata() {
  if (!config_.bootstrap) co_return fail(config_.bootstrap.error());
  std::vector<Address> candidates;
  const auto consider = [&](const Address& address) {
    if (!address.host.empty() && !std::ranges::contains(candidates, address)) candidates.push_back(address);
  };
  // A broker that is cut off from its controller answers with stale news, so now and then another gets a turn.
  if (loop().random() % 16 != 0) consider(informant_);
  auto known = std::ranges::to<std::vector>(std::views::values(metadata_.brokers));
  if (!known.empty())
    std::ranges::rotate(known, known.begin() + static_cast<std::ptrdiff_t>(loop().random() % known.size()));
  std::ranges::for_each(known, consider);
  std::ranges::for_each(*config_.bootstrap, consider);

  std::vector<std::optional<Result<>>> outcomes(candidates.size());
  const auto answered = [&] { return std::ranges::any_of(outcomes, [](const auto& got) { return got && *got; }); };
  Signal ended(loop());
  TaskGroup asking(loop());
  for (std::size_t i = 0; i < candidates.size() && !answered(); ++i) {
    asking.spawn(ask(candidates[i], outcomes[i], ended));
    co_await ended.wait_for(head_start, [&] { return outcomes[i] || answered(); });
  }
  while (!answered() && std::ranges::contains(outcomes, false, &std::optional<Result<>>::has_value)) {
    co_await ended.wait();
  }
  if (answered()) co_return {};
  // A broker that turns us away says more than one that is down.
  const auto refusing = std::ranges::find_if(outcomes, [](const auto& got) { return net::is_refusal(got->error()); });
  Error error = (refusing != outcomes.end() ? *refusing : outcomes.front())->error();
  error.what =
      fmt::format("cannot {} cluster '{}': {}", net::is_refusal(error) ? "log in to" : "reach", name(), error.what);
  co_return fail(error);
}

Task<> Cluster::ask(Address address, std::optional<Result<>>& outcome, Signal& ended) {
  auto response = co_await connection(address, Purpose::metadata)
                      .call(protocol::MetadataRequest{.allow_auto_topic_creation = false});
  ended.notify();
  if (!response) {
    outcome = fail(response.error());
  } else if (response->brokers.empty() || response->cluster_id.value_or("").empty()) {
    outcome = fail(fmt::format("{} lists no brokers or no cluster id", address), "wait until it has started");
  } else if (!metadata_.cluster_id.empty() && response->cluster_id != metadata_.cluster_id) {
    replaced_ = true;
    outcome =
        fail(fmt::format("{} now belongs to cluster {}, not {}", address, *response->cluster_id, metadata_.cluster_id),
             "check `bootstrap`");
  } else {
    metadata_ = to_metadata(std::move(*response));
    informant_ = address;
    replaced_ = false;
    outcome.emplace();
  }
}

}  // namespace antipode::cluster
