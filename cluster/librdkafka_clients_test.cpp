// Records that no ordinary client of the end-to-end tests can write, against librdkafka's mock broker on loopback.
#include <gmock/gmock.h>

#include "cluster/librdkafka_consumer.h"
#include "cluster/librdkafka_producer.h"
#include "protocol/headers.h"
// It needs rdkafka.h first.
#include <librdkafka/rdkafka_mock.h>

namespace antipode::cluster {
namespace {

using protocol::Record;
using namespace std::string_view_literals;

class PooledClients : public testing::Test {
 protected:
  PooledClients() {
    rd_kafka_mock_topic_create(broker_.get(), "orders", 1, 1);
    const std::string address = rd_kafka_mock_cluster_bootstraps(broker_.get());
    const auto port = static_cast<std::uint16_t>(std::stoi(address.substr(address.rfind(':') + 1)));
    settings_.cluster.bootstrap = std::vector<Address>{{"127.0.0.1", port}};
  }

  Receipt send(const std::vector<Record>& records) {
    protocol::BatchBuilder builder(protocol::Codec::lz4);
    for (const Record& record : records) builder.add(record);
    const Parcel parcel{.target = {"orders"}, .max_batch_bytes = 1000, .batches = {builder.finish()}};
    PooledProducer producer({}, settings_);
    EXPECT_TRUE(producer.start({.idempotent = false}));
    const auto delivery = producer.send({&parcel, 1});
    EXPECT_TRUE(delivery.outcome);
    return delivery.receipts.at(0);
  }

  // Up to the first failure, or else `count` records.
  std::pair<std::vector<std::int64_t>, bool> read_timestamps(std::size_t count) {
    PooledConsumer consumer({}, settings_);
    PooledConsumer::Orders orders{.starts = {{{}, {.at = {"orders", 0}}}}};
    std::vector<std::int64_t> timestamps;
    for (int round = 0; round < 600 && timestamps.size() < count; ++round) {
      for (const auto& haul : consumer.poll(std::exchange(orders, {}), 1000).hauls) {
        for (const protocol::Batch& batch : haul.records.batches)
          EXPECT_TRUE(for_each_record(batch, [&](const Record& record) { timestamps.push_back(record.timestamp); }));
        if (haul.failed) return {timestamps, true};
      }
    }
    return {timestamps, false};
  }

 private:
  ClientSettings settings_{.cluster = {.name = "west"}, .name = "test"};
  std::unique_ptr<Client> host_ = Client::make(RD_KAFKA_PRODUCER, settings_, {}).value();
  Owned<rd_kafka_mock_cluster_t, rd_kafka_mock_cluster_destroy> broker_{rd_kafka_mock_cluster_new(host_->handle(), 1)};
};

TEST_F(PooledClients, KeepAMissingTimestampAndRefuseZeroRatherThanRestampIt) {
  const Receipt receipt = send({{.timestamp = -1}, {.timestamp = 1}, {.timestamp = 0}, {.timestamp = 2}});
  EXPECT_EQ(receipt.sent, 2);
  EXPECT_EQ(receipt.refusal.value().first, 2);
  EXPECT_THAT(receipt.refusal.value().why, testing::HasSubstr("timestamp"));
  EXPECT_THAT(read_timestamps(2).first, testing::ElementsAre(-1, 1));
}

TEST_F(PooledClients, StopBeforeAHeaderNameThatLibrdkafkaWouldCutShort) {
  std::string headers;
  append_varint(headers, 1);
  protocol::append_header(headers, {"cut\0short"sv, "value"});
  ASSERT_EQ(send({{.timestamp = 1}, {.timestamp = 2, .headers = headers}}).sent, 2);
  EXPECT_EQ(read_timestamps(2), std::pair(std::vector<std::int64_t>{1}, true));
}

}  // namespace
}  // namespace antipode::cluster
