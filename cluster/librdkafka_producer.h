#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/librdkafka_client.h"
#include "cluster/librdkafka_shipment.h"
#include "protocol/records.h"

namespace antipode::cluster {

// One librdkafka producer. Its calls block. After any failure it has given up its transaction, and must be started
// again.
class PooledProducer {
 public:
  static constexpr std::size_t usual_batch_bytes = 1'000'000;

  struct Mode {
    std::string transactional_id;  // Empty for none.
    bool idempotent = true;
    std::size_t max_batch_bytes = usual_batch_bytes;  // For all topics: librdkafka cannot split what a broker refuses.
  };
  struct Delivery {
    std::vector<Receipt> receipts;  // One for each parcel.
    Result<> outcome;
  };

  static Properties defaults(const Mode& mode);

  PooledProducer(std::stop_token stop, ClientSettings settings)
      : stop_(std::move(stop)), settings_(std::move(settings)) {}
  PooledProducer(const PooledProducer&) = delete;
  PooledProducer& operator=(const PooledProducer&) = delete;
  ~PooledProducer() { give_up(); }

  // Shuts out whoever had the transactional id, and returns once its last transaction has ended.
  Result<> start(const Mode& mode);
  // Returns once every record that it has sent is acknowledged. A topic keeps the codec of its first parcel.
  Delivery send(std::span<const Parcel> parcels);
  // Commits the entries together with all that was sent. Requires a transactional id.
  Result<> commit(const Place& journal, const offsets::Entries& entries);
  // Aborts what was sent and not committed.
  void give_up();
  [[nodiscard]] bool outdated() { return client_->outdated(); }

 private:
  static void on_delivery(rd_kafka_t* handle, const rd_kafka_message_t* message, void* opaque);
  void note_delivery(const rd_kafka_message_t& message);
  Result<> begin();
  Result<> find_topics(std::span<const Parcel> parcels);
  void send(const Parcel& parcel, std::size_t number, Time deadline);
  void produce(const Parcel& parcel, std::size_t number, const protocol::Record& record, bool lasting);
  void wait_for_reports();
  void set_parcel_bytes(std::size_t number, std::size_t bytes);
  std::optional<Error> cause_of_failure();
  Result<> finish(rd_kafka_error_t* (*call)(rd_kafka_t*, int), std::string_view doing);

  std::stop_token stop_;
  ClientSettings settings_;
  Mode mode_;
  std::unique_ptr<Client> client_;
  std::map<std::string, TopicHandle> topics_;
  std::size_t batch_bytes_ = 1;
  bool in_transaction_ = false;

  // These are about the `send` under way.
  std::vector<Receipt> receipts_;
  rd_kafka_topic_t* topic_ = nullptr;
  std::size_t unacknowledged_bytes_ = 0;
  std::vector<std::size_t> parcel_bytes_;  // Of keys and values that are unacknowledged.
  std::size_t full_parcels_ = 0;           // Those with a batch's worth of them.
  std::optional<Error> failure_;
};

}  // namespace antipode::cluster
