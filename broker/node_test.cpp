#include "broker/node.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <set>

#include "base/testing/virtual_loop.h"
#include "broker/refusal.h"
#include "broker/testing/batches.h"
#include "net/connection.h"
#include "protocol/cluster_messages.h"
#include "protocol/group_messages.h"
#include "protocol/log_messages.h"
#include "protocol/transaction_messages.h"

namespace antipode::broker {
namespace {

using namespace protocol;
using enum ErrorCode;
using Aborted = std::vector<FetchResponse::AbortedTransaction>;

// A node on a virtual clock, with the topic "t" of two partitions.
class NodeTest : public ::testing::Test {
 protected:
  NodeTest() {
    std::string name = std::filesystem::temp_directory_path() / "antipode-node-XXXXXX";
    folder_ = ::mkdtemp(name.data());
    restart();
    topic_ = ask(CreateTopicsRequest{.topics = {{"t", 2, 1}}}).topics.at(0).topic_id;
  }
  ~NodeTest() override {
    client_.reset();
    node_.reset();
    std::filesystem::remove_all(folder_);
  }

  // As after a kill.
  void restart() {
    client_.reset();
    node_.reset();
    node_ = loop_.run(Node::open(loop_, {.data_dir = folder_})).value();
    client_ = connect();
  }

  std::unique_ptr<net::Connection> connect() {
    return std::make_unique<net::Connection>(loop_, node_->network(), Address{});
  }

  template <class Request>
  typename Request::Response ask(Request request) {
    return loop_.run(client_->call(std::move(request), 1min)).value();
  }

  [[nodiscard]] ProduceRequest produce_request(BatchHeader header, std::int32_t partition = 0) const {
    const Slice batch = batch_of({{.timestamp = loop_.wall_ms(), .key = "k", .value = "v"}}, header);
    return {.transactional_id = "x", .acks = -1, .topic_data = {{"t", topic_, {{partition, {.body = batch}}}}}};
  }
  ProduceResponse::Partition produce(BatchHeader header = {}, std::int32_t partition = 0) {
    return ask(produce_request(header, partition)).responses.at(0).partition_responses.at(0);
  }

  [[nodiscard]] FetchRequest fetch_request(std::int64_t offset, std::int32_t partition = 0) const {
    return {
        .isolation_level = 1,
        .topics = {{"t", topic_, {{.partition = partition, .fetch_offset = offset, .partition_max_bytes = 1 << 20}}}}};
  }
  FetchResponse::Partition fetch(std::int64_t offset, std::int32_t partition = 0) {
    return ask(fetch_request(offset, partition)).responses.at(0).partitions.at(0);
  }

  Producer initialise(std::optional<std::string> id = "x") {
    const auto granted = ask(InitProducerIdRequest{.transactional_id = std::move(id), .transaction_timeout_ms = 5000});
    EXPECT_EQ(granted.error_code, none);
    return {granted.producer_id, granted.producer_epoch};
  }
  Producer begin() {
    const Producer producer = initialise();
    ask(AddPartitionsToTxnRequest{"x", producer.id, producer.epoch, {{"t", {0, 1}}}});
    return producer;
  }
  Producer begin_and_write() {
    const Producer producer = begin();
    for (const std::int32_t partition : {0, 1}) {
      EXPECT_EQ(produce({.transactional = true, .producer = producer, .base_sequence = 0}, partition).error_code, none);
    }
    return producer;
  }

  testing::VirtualLoop loop_;
  std::filesystem::path folder_;
  std::unique_ptr<Node> node_;
  std::unique_ptr<net::Connection> client_;
  Uuid topic_;
};

TEST_F(NodeTest, RefusesToFindMoreCoordinatorsThanItsLimit) {
  FindCoordinatorRequest request{.coordinator_keys = std::vector<std::string>(200'000, "g")};
  EXPECT_EQ(ask(request).coordinators.size(), 200'000);
  request.coordinator_keys.emplace_back("g");
  EXPECT_EQ(ask(request).coordinators.at(0).error_code, ErrorCode::invalid_request);
}

TEST_F(NodeTest, AnswersALongPollAsSoonAsARecordIsDurable) {
  FetchRequest request = fetch_request(0);
  request.min_bytes = 1;
  request.max_wait_ms = 5000;
  const auto reader = connect();
  Result<FetchResponse> fetched = fail("waiting");
  TaskGroup polls(loop_);
  polls.spawn(reader->call(request), fetched);
  loop_.run_for(1s);
  EXPECT_FALSE(fetched);
  produce();
  loop_.run_for(10ms);
  EXPECT_FALSE(fetched.value().responses.at(0).partitions.at(0).records.body.empty());
}

TEST_F(NodeTest, TellsASessionOnlyWhatHasChanged) {
  FetchRequest request = fetch_request(0);
  request.session_epoch = 0;
  request.topics[0].partitions.push_back({.partition = 1});
  const std::int32_t session = ask(request).session_id;
  EXPECT_TRUE(ask(FetchRequest{.session_id = session, .session_epoch = 1}).responses.empty());
  produce({}, 1);
  const auto changed = ask(FetchRequest{.session_id = session, .session_epoch = 2}).responses.at(0).partitions;
  ASSERT_EQ(changed.size(), 1U);
  EXPECT_EQ(changed[0].partition_index, 1);
  EXPECT_EQ(ask(FetchRequest{.session_id = session, .session_epoch = 2}).error_code, invalid_fetch_session_epoch);
  EXPECT_EQ(ask(FetchRequest{.session_id = session + 1, .session_epoch = 3}).error_code, fetch_session_id_not_found);
}

TEST_F(NodeTest, TellsAReaderBeyondTheEndWhereItDiverged) {
  produce();
  EXPECT_EQ(fetch(5).error_code, offset_out_of_range);
  FetchRequest request = fetch_request(5);
  request.topics[0].partitions[0].last_fetched_epoch = 0;
  EXPECT_EQ(ask(request).responses.at(0).partitions.at(0).diverging_epoch.end_offset, 1);
}

TEST_F(NodeTest, FindsOffsetsByTime) {
  produce();
  loop_.run_for(1s);
  const std::int64_t later = loop_.wall_ms();
  produce();
  const auto at = [&](std::int64_t time) {
    return ask(ListOffsetsRequest{.topics = {{"t", {{.timestamp = time}}}}}).topics.at(0).partitions.at(0).offset;
  };
  EXPECT_EQ(at(later), 1);
  EXPECT_EQ(at(later + 1), -1);
  EXPECT_EQ(at(-3), 1);
  EXPECT_EQ(at(-1), 2);
}

TEST_F(NodeTest, HidesItsOwnTopicsAndCreatesOthersOnlyIfAllowed) {
  EXPECT_EQ(ask(MetadataRequest{}).topics.size(), 1U);
  const auto look_up = [&](const char* name, bool create) {
    return ask(MetadataRequest{std::vector{MetadataRequest::Topic{.name = name}}, create}).topics.at(0).error_code;
  };
  EXPECT_EQ(look_up("new", false), unknown_topic_or_partition);
  EXPECT_EQ(look_up("new", true), none);
  EXPECT_EQ(look_up("__antipode_groups", false), unknown_topic_or_partition);
  EXPECT_EQ(look_up("no/slash", true), invalid_topic_exception);
}

TEST_F(NodeTest, NeverGivesAProducerIdTwice) {
  const Producer before = initialise(std::nullopt);
  restart();
  EXPECT_GT(initialise(std::nullopt).id, before.id);
}

TEST_F(NodeTest, LetsAnEmptyTransactionFencePlainBatches) {
  const Producer old = initialise();
  const Producer present = begin();
  EXPECT_EQ(ask(EndTxnRequest{"x", present.id, present.epoch, true}).error_code, none);
  EXPECT_EQ(produce({.producer = old, .base_sequence = 0}).error_code, invalid_producer_epoch);
  EXPECT_EQ(produce({.producer = present, .base_sequence = 0}).base_offset, 1);
}

TEST_F(NodeTest, AbortsATransactionThatTimesOutAcrossARestart) {
  const Producer producer = begin_and_write();
  restart();
  EXPECT_EQ(fetch(0).last_stable_offset, 0);
  loop_.run_for(7s);
  EXPECT_EQ(fetch(0).last_stable_offset, 2);
  EXPECT_EQ(fetch(0).aborted_transactions.value_or(Aborted{}).size(), 1U);
  EXPECT_EQ(ask(EndTxnRequest{"x", producer.id, producer.epoch, true}).error_code, producer_fenced);
}

TEST_F(NodeTest, KeepsATransactionWholeWhereverItsCommitIsInterrupted) {
  std::set<bool> outcomes;
  for (Duration delay = 0us; delay < 600us; delay += 15us) {
    const std::int64_t start = fetch(0).high_watermark;
    const std::int64_t other_start = fetch(0, 1).high_watermark;
    const Producer producer = begin_and_write();
    ask(AddOffsetsToTxnRequest{"x", producer.id, producer.epoch, "g"});
    ask(TxnOffsetCommitRequest{.transactional_id = "x",
                               .group_id = "g",
                               .producer_id = producer.id,
                               .producer_epoch = producer.epoch,
                               .topics = {{"t", {{0, start}}}}});
    const bool answered =
        loop_.run(within(loop_, delay, client_->call(EndTxnRequest{"x", producer.id, producer.epoch, true})))
            .has_value();
    restart();
    initialise();

    const bool committed = fetch(start).aborted_transactions.value_or(Aborted{}).empty();
    const auto offsets = ask(OffsetFetchRequest{.groups = {{.group_id = "g"}}}).groups.at(0).topics;
    EXPECT_TRUE(committed || !answered);
    EXPECT_EQ(fetch(other_start, 1).aborted_transactions.value_or(Aborted{}).empty(), committed);
    EXPECT_EQ(!offsets.empty() && offsets[0].partitions.at(0).committed_offset == start, committed);
    EXPECT_EQ(fetch(start).last_stable_offset, fetch(start).high_watermark);
    outcomes.insert(committed);
  }
  EXPECT_EQ(outcomes.size(), 2U);
}

TEST_F(NodeTest, AProduceRequestForMorePartitionsThanCanExistWritesNothingAndClosesTheConnection) {
  ProduceRequest request = produce_request({});
  request.topic_data[0].partition_data.resize(storage::max_partitions + 1);
  EXPECT_FALSE(loop_.run(connect()->call(std::move(request), 1min)));
  EXPECT_EQ(produce().base_offset, 0);
}

}  // namespace
}  // namespace antipode::broker
