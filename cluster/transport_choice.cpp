#include "cluster/transport_choice.h"

#include <fmt/format.h>

#include "protocol/transaction_messages.h"

namespace antipode::cluster {

std::string_view guarantee(const config::Flow& flow) {
  if (!pooled(flow.target))
    return "each committed record arrives once and in order, for readers at any isolation level";
  if (flow.allow_duplicates) return "each committed record arrives at least once; after a failure some may be repeated";
  return "each committed record arrives once and in order, for read_committed readers; others may see repeats after a "
         "failure";
}

std::vector<std::string> pool_transactional_ids(const config::Flow& flow, std::string_view prefix) {
  std::vector<std::string> ids;
  if (!pooled(flow.target) || flow.allow_duplicates) return ids;
  for (std::size_t number = 0; number < flow.target.pool_size; ++number)
    ids.push_back(fmt::format("{}.pool.{}", prefix, number));
  return ids;
}

Task<Result<>> check_fitness(Cluster& target, bool allow_duplicates) {
  const bool direct = !pooled(target.config());
  if (target.config().local || (!direct && allow_duplicates)) co_return {};
  net::Connection& broker = target.any_broker(Purpose::metadata);
  if (auto ready = co_await broker.ready(); !ready) co_return ready;

  const std::string use_pool = fmt::format(R"(set transport = "librdkafka" in [clusters.{}])", target.name());
  for (const protocol::Api& api :
       {protocol::InitProducerIdRequest::api, protocol::AddPartitionsToTxnRequest::api, protocol::EndTxnRequest::api}) {
    if (broker.version(api)) continue;
    co_return fail(fmt::format("'{}' does not offer {}, which writing once rests on", target.name(), api.name),
                   fmt::format("{}allow_duplicates = true in the flow, if its readers can bear repeats",
                               direct ? use_pool + ", and " : "set "));
  }
  if (!direct || takes_fence(target.metadata())) co_return {};
  co_return fail(fmt::format("'{}' is Redpanda, which does not honour the fence that the direct transport rests on",
                             target.name()),
                 use_pool);
}

}  // namespace antipode::cluster
