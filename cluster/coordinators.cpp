#include "cluster/coordinators.h"

#include <fmt/format.h>

#include "protocol/cluster_messages.h"

namespace antipode::cluster {
namespace {

using Found = std::map<std::string, Result<Address>>;

Result<Address> address_in(const auto& answer, std::string_view key) {
  if (answer.error_code != protocol::ErrorCode::none) {
    Error error = to_error(answer.error_code, fmt::format("finding the coordinator of {:?}", key));
    if (answer.error_code == protocol::ErrorCode::coordinator_not_available) {
      error.fix =
          "if this lasts, check that the cluster has as many brokers as transaction.state.log.replication.factor and "
          "offsets.topic.replication.factor ask for";
    }
    return fail(error);
  }
  return Address{answer.host, static_cast<std::uint16_t>(answer.port)};
}

Task<> ask(net::Connection& broker, CoordinatorKind kind, std::vector<std::string> keys, Found& found) {
  const auto response = co_await broker.call(protocol::FindCoordinatorRequest{
      .key = keys.front(), .key_type = std::to_underlying(kind), .coordinator_keys = keys});
  for (const std::string& key : keys) {
    found[key] = fail(response ? Error{.what = "the broker named no coordinator"} : response.error());
  }
  if (!response) co_return;
  if (response->coordinators.empty()) found[keys.front()] = address_in(*response, keys.front());
  for (const auto& coordinator : response->coordinators)
    found[coordinator.key] = address_in(coordinator, coordinator.key);
}

}  // namespace

Task<Found> find_coordinators(Cluster& cluster, CoordinatorKind kind, std::vector<std::string> keys) {
  Found found;
  if (keys.empty()) co_return found;
  net::Connection& broker = cluster.any_broker(kind == CoordinatorKind::group ? Purpose::groups : Purpose::takeover);
  const bool one_at_a_time = co_await broker.ready() && broker.version(protocol::FindCoordinatorRequest::api) == 3;
  TaskGroup calls(cluster.loop());
  if (one_at_a_time) {
    for (const std::string& key : keys) calls.spawn(ask(broker, kind, {key}, found));
  } else {
    calls.spawn(ask(broker, kind, std::move(keys), found));
  }
  co_await calls.join();
  co_return found;
}

}  // namespace antipode::cluster
