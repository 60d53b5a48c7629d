#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/librdkafka_client.h"
#include "cluster/sink_parts.h"
#include "protocol/records.h"
#include "protocol/reshape.h"

namespace antipode::cluster {

// One librdkafka consumer, which turns messages back into batches. It joins no group. Its calls block.
class PooledConsumer {
 public:
  struct Assignment {
    Turn turn;
    TopicPartition at;
    SourceOffset next;
    protocol::Codec codec = protocol::Codec::none;
  };
  // Stops come before starts.
  struct Orders {
    std::vector<TopicPartition> stops;
    std::map<PartitionId, Assignment> starts;
  };
  struct Haul {
    Turn turn;
    protocol::Committed records;  // Without leader epochs, which librdkafka loses in compressed batches.
    bool failed = false;          // Reading has stopped after these.
  };
  struct Round {
    std::vector<Haul> hauls;
    std::optional<Error> trouble;
  };

  static Properties defaults(std::size_t pool_size);

  PooledConsumer(const std::stop_token& /*stop*/, ClientSettings settings) : settings_(std::move(settings)) {}
  PooledConsumer(const PooledConsumer&) = delete;
  PooledConsumer& operator=(const PooledConsumer&) = delete;
  ~PooledConsumer() { disconnect(); }

  // Carries out the orders, waits briefly for records, and takes those that are at hand, up to about `max_bytes`.
  Round poll(const Orders& orders, std::size_t max_bytes);

 private:
  using Key = std::pair<std::string, std::int32_t>;
  struct Reader {
    Assignment assignment;
    TopicHandle topic;  // Null while there is no client.
    std::optional<std::size_t> haul;
  };

  Result<> connect();
  void disconnect();
  void start(Reader& reader);
  static void stop(Reader& reader);
  void gather(std::size_t max_bytes);
  Reader* switch_to(const rd_kafka_message_t& message);
  Haul& haul_of(Reader& reader);
  bool take(Reader& reader, const rd_kafka_message_t& message);
  bool encode_headers(const rd_kafka_message_t& message);
  void finish_batch();

  ClientSettings settings_;
  std::unique_ptr<Client> client_;
  Owned<rd_kafka_queue_t, rd_kafka_queue_destroy> queue_;
  std::map<Key, Reader> readers_;
  std::vector<Haul> hauls_;
  Reader* building_ = nullptr;  // Whose records `builder_` holds.
  protocol::BatchBuilder builder_{protocol::Codec::none};
  std::string headers_;
};

}  // namespace antipode::cluster
