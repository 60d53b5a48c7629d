#include "cluster/librdkafka_transport.h"

#include <algorithm>
#include <numeric>

#include "cluster/librdkafka_consumer.h"
#include "cluster/librdkafka_producer.h"
#include "cluster/librdkafka_thread.h"
#include "cluster/transport_choice.h"

namespace antipode::cluster {
namespace {

// Some properties are at odds only with each other, which takes a handle to find out.
Result<> rehearse(rd_kafka_type_t type, config::Cluster cluster, const Properties& defaults) {
  if (!pooled(cluster)) return {};
  cluster.bootstrap.emplace();
  return Client::make(type, {.cluster = std::move(cluster), .name = "antipode"}, defaults).transform([](auto&&) {});
}

struct Visitor {
  Visitor(const std::stop_token& /*stop*/, ClientSettings given) : settings(std::move(given)) {}

  [[nodiscard]] Result<> visit() const {
    const auto client = Client::make(RD_KAFKA_CONSUMER, settings, PooledConsumer::defaults(1));
    return client ? (*client)->reach(net::Connection::patience) : fail(client.error());
  }

  ClientSettings settings;
};

}  // namespace

Result<> check_librdkafka_properties(const config::Flow& flow) {
  return rehearse(RD_KAFKA_CONSUMER, flow.source, PooledConsumer::defaults(flow.source.pool_size)).and_then([&] {
    const PooledProducer::Mode mode{.transactional_id = flow.allow_duplicates ? "" : "antipode"};
    return rehearse(RD_KAFKA_PRODUCER, flow.target, PooledProducer::defaults(mode));
  });
}

Task<Result<>> try_librdkafka(Cluster& cluster) {
  if (!pooled(cluster.config())) co_return {};
  Threaded<Visitor> visitor(cluster.loop(), ClientSettings{cluster.config(), cluster.credentials(), "antipode-check"});
  co_return co_await visitor.call([](Visitor& each) { return each.visit(); });
}

std::size_t pool_member(PartitionId id, std::size_t pool_size) {
  const auto first = std::accumulate(id.topic.bytes.begin(), id.topic.bytes.end(), std::size_t{0});
  return (first + static_cast<std::size_t>(id.partition)) % pool_size;
}

protocol::Codec codec_of(const protocol::Committed& records) {
  const auto packed = [](const protocol::Batch& batch) { return batch.codec != protocol::Codec::none; };
  const auto found = std::ranges::find_if(records.batches, packed);
  return found == records.batches.end() ? records.unpacked_from : found->codec;
}

}  // namespace antipode::cluster
