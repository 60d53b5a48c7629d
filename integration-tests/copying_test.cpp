#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "integration-tests/harness/segments.h"
#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

using testing::ElementsAre;

const std::vector<std::string> codecs{"none", "gzip", "snappy", "lz4", "zstd"};

// The codec that holds the most bytes. A producer may leave a stray small batch uncompressed.
std::string main_codec(const KafkaCluster& cluster, const std::string& topic) {
  std::map<std::string, std::int64_t> bytes;
  for (const StoredBatch& batch : stored_batches(cluster.partition_folder(topic, 0))) bytes[batch.codec] += batch.bytes;
  if (bytes.empty()) throw Failure(topic + " has no batches");
  return std::ranges::max_element(bytes, {}, [](const auto& each) { return each.second; })->first;
}

class Copying : public TransportScenario {
 protected:
  void expect_each_codec_kept() const {
    catch_up();
    for (const std::string& codec : codecs) {
      expect_mirrored({.topic = named(codec)});
      if (transport == Transport::local) continue;  // Its files are not Kafka's.
      EXPECT_EQ(main_codec(*west, named(codec)), codec);
    }
  }

  void await_open_transaction() const {
    wait_until("status names the open transaction", [&] {
      const Json partition = partition_status();
      const Json& problem = partition.at("problem");
      return partition.at("state") == "copying" && problem.is_object() && problem.at("cause") == "open_transaction";
    });
  }
};

TEST_P(Copying, KeepsBytesPartitionOrderAndTimeOfABacklogAndOfLiveRecords) {
  create_with(awkward_records(10), {.partitions = 10});
  antipode.start();
  await_mirrored();
  write(awkward_records(10), topic, {{"compression.type", "zstd"}, {"batch.num.messages", "2"}});
  await_mirrored();
}

TEST_P(Copying, KeepsEachCodec) {
  for (const std::string& codec : codecs) {
    source.create_topic(named(codec));
    write(distinct_records(2000, {.value_bytes = 300}), named(codec),
          {{"compression.type", codec}, {"linger.ms", "500"}});
    ASSERT_EQ(main_codec(*east, named(codec)), codec);
  }
  expect_each_codec_kept();
}

// Java frames snappy and lz4 in its own way. Small batches are merged, and so have to be decoded.
TEST_P(Copying, KeepsEachCodecOfTheJavaProducer) {
  for (const std::string& codec : codecs) {
    source.create_topic(named(codec));
    output_of(java_command(source_version(), frugal_jvm_flags(),
                           {"org.apache.kafka.tools.ProducerPerformance", "--topic", named(codec), "--num-records",
                            "500", "--record-size", "200", "--throughput", "-1", "--producer-props", "batch.size=1000",
                            "bootstrap.servers=" + east->bootstrap(), "compression.type=" + codec}));
    ASSERT_EQ(main_codec(*east, named(codec)), codec);
  }
  expect_each_codec_kept();
}

TEST_P(Copying, FollowsAPartitionWhoseCodecKeepsChanging) {
  source.create_topic(topic);
  for (const std::string& codec : codecs) {
    write(distinct_records(5, {.value_bytes = 300}) + awkward_records(1), topic, {{"compression.type", codec}});
  }
  catch_up();
  expect_mirrored();
}

TEST_P(Copying, MergesABacklogOfOneRecordBatches) {
  source.create_topic(topic);
  write(awkward_records(1) + distinct_records(973), topic,
        {{"batch.num.messages", "1"}, {"enable.idempotence", "true"}});
  ASSERT_EQ(stored_batches(east->partition_folder(topic, 0)).size(), 1000);
  catch_up();
  expect_exact_translations();
  if (transport == Transport::local) return;  // It has no round trips to save.
  EXPECT_LT(stored_batches(west->partition_folder(topic, 0)).size(), 500);
}

TEST_P(Copying, KeepsTheTimesThatALogAppendTimeSourceGave) {
  source.create_topic(topic, {.config = {{"message.timestamp.type", "LogAppendTime"}}});
  const std::int64_t claimed = now_ms() - day_ms;
  for (const char* codec : {"none", "lz4"}) {
    write(distinct_records(50, {.value_bytes = 200, .timestamp_ms = claimed}), topic, {{"compression.type", codec}});
  }
  ASSERT_GT(read_topic(east->bootstrap(), topic).front().timestamp_ms, claimed);
  catch_up();
  expect_mirrored();
  EXPECT_EQ(target.topic_config(topic).at("message.timestamp.type"), "CreateTime");
}

TEST_P(Copying, CopiesAndTranslatesACompactedTopicWithHoles) {
  source.create_topic(topic, eagerly_compacted());
  write({{.key = "deleted", .value = std::nullopt}});
  write_and_compact({{"compression.type", "snappy"}});
  catch_up();
  expect_exact_translations();
}

TEST_P(Copying, SplitsBatchesThatTheTargetWouldRefuse) {
  source.create_topic(topic);
  write(distinct_records(400, {.value_bytes = 2000}), topic, {{"linger.ms", "1000"}});
  ASSERT_GT(stored_batches(east->partition_folder(topic, 0)).front().bytes, 20'000);
  configure(R"(topic_config = { "max.message.bytes" = 20000 })");
  catch_up();
  expect_exact_translations();
  EXPECT_EQ(target.topic_config(topic).at("max.message.bytes"), "20000");
}

TEST_P(Copying, CopiesATwoMegabyteRecordIfTheTargetTakesIt) {
  create_with(distinct_records(3) + distinct_records(1, {.value_bytes = 2'000'000}) + distinct_records(3),
              {.config = {{"max.message.bytes", "3000000"}}});
  catch_up();
  expect_mirrored();
}

TEST_P(Copying, CopiesOnlyCommittedRecordsAndNamesAnOpenTransaction) {
  source.create_topic(topic);
  Producer producer = transactional_producer();
  for (const Ending ending : {Ending::commit, Ending::abort, Ending::commit})
    transact(producer, distinct_records(10), ending);
  producer.begin();
  producer.write(topic, distinct_records(10));
  antipode.start();
  await_mirrored();
  await_open_transaction();
  EXPECT_EQ(records_on_target(), 20);

  producer.commit();
  wait_for_markers();
  await_mirrored();
  wait_until("the problem has gone", [&] { return partition_status().at("problem").is_null(); });
  expect_exact_translations();
}

TEST_P(Copying, CopiesPlainRecordsBehindAnOpenTransactionOnceItAborts) {
  create_with(distinct_records(5));
  Producer producer = transactional_producer();
  producer.begin();
  producer.write(topic, distinct_records(5));
  write(distinct_records(5));
  antipode.start();
  await_mirrored();
  await_open_transaction();
  producer.abort();
  wait_for_markers();
  await_mirrored();
  EXPECT_EQ(records_on_target(), 10);
}

TEST_P(Copying, UntanglesInterleavedTransactions) {
  source.create_topic(topic, {.partitions = 2});
  Producer first = transactional_producer("first");
  Producer second = transactional_producer("second");
  for (const auto& [winner, loser] : {std::pair(&first, &second), std::pair(&second, &first)}) {
    loser->begin();
    winner->begin();
    for (Producer* producer : {loser, winner, loser, winner})
      producer->write(topic, distinct_records(4, {.partitions = 2}));
    write(distinct_records(2, {.partitions = 2}));
    winner->commit();
    loser->abort();
  }
  wait_for_markers();
  catch_up();
  expect_exact_translations();
  EXPECT_EQ(records_on_target(), 20);
}

TEST_P(Copying, PassesOverAnAbortedTransactionLargerThanAFetch) {
  source.create_topic(topic);
  Producer producer = transactional_producer();
  transact(producer, distinct_records(3), Ending::commit);
  transact(producer, distinct_records(3000, {.value_bytes = 10'000}), Ending::abort);
  transact(producer, distinct_records(3), Ending::commit);
  transact(producer, distinct_records(3), Ending::abort);
  catch_up();
  expect_mirrored();
  EXPECT_EQ(status().at("lag_records"), 0);
}

TEST_P(Copying, WritesNothingOnTheSource) {
  create_with(distinct_records(20));
  source.commit(group, topic, 0, {.offset = 10});
  const auto footprint = [&] {
    std::map<std::string, std::int64_t> ends;
    for (const auto& [name, partitions] : source.topics()) {
      ends[name] = 0;
      if (name != topic && !name.starts_with("__")) continue;
      for (int partition = 0; partition < std::ssize(partitions); ++partition)
        ends[name] += source.end_offset(name, partition);
    }
    return std::tuple(ends, source.groups(), source.topic_config(topic));
  };
  const auto before = footprint();
  antipode.start();
  await_position(10);
  antipode.must({"pause", flow});
  antipode.must({"resume", flow});
  antipode.must({"check"});
  EXPECT_EQ(antipode.daemon().stop(), 0);
  EXPECT_EQ(footprint(), before);
}

INSTANTIATE_TEST_SUITE_P(Direct, Copying, testing::Values(Transport::direct));
INSTANTIATE_TEST_SUITE_P(Librdkafka, Copying, testing::Values(Transport::librdkafka));
INSTANTIATE_TEST_SUITE_P(Local, Copying, testing::Values(Transport::local));

// A target whose brokers' defaults would refuse, restamp and recompress what we send.
class StrictTarget : public Scenario {
 protected:
  StrictTarget() : Scenario(shared_source(), cluster()) {}

  static ClusterHandle cluster() {
    const std::string hour = std::to_string(hour_ms);
    static const ClusterHandle strict = new_cluster({.version = target_version(),
                                                     .properties = {{"log.message.timestamp.type", "LogAppendTime"},
                                                                    {"log.message.timestamp.before.max.ms", hour},
                                                                    {"log.message.timestamp.after.max.ms", hour},
                                                                    {"log.message.timestamp.difference.max.ms", hour},
                                                                    {"compression.type", "gzip"}}});
    return strict;
  }

  void expect_copied_untouched() const {
    source.create_topic(topic, {.config = {{"message.timestamp.type", "CreateTime"}}});
    write(distinct_records(50, {.value_bytes = 200, .timestamp_ms = now_ms() - day_ms}), topic,
          {{"compression.type", "lz4"}});
    catch_up();
    expect_mirrored();
    EXPECT_EQ(main_codec(*west, topic), "lz4");
  }
};

TEST_F(StrictTarget, TakesDayOldRecordsUntouched) { expect_copied_untouched(); }

TEST_F(StrictTarget, TakesThemIntoAnAdoptedTopicToo) {
  target.create_topic(topic);
  expect_copied_untouched();
}

// librdkafka 2.14 cannot read these formats from a 2.8 broker, so the copy is compared with what was sent.
class OldFormats : public Scenario {
 protected:
  OldFormats() : Scenario(cluster()) {}

  static ClusterHandle cluster() {
    static const ClusterHandle old = new_cluster({.version = "2.8.2"});
    return old;
  }

  void send(const Records& records, const char* codec = "none") {
    write(records, topic, {{"compression.type", codec}, {"linger.ms", "1000"}});
    for (Record record : records) {
      record.offset = std::ssize(sent.committed);
      sent.committed.push_back(std::move(record));
    }
  }

  // Four batches of 32. Old formats have no headers and no zstd.
  void send_in_each_old_codec() {
    for (const char* codec : {"none", "gzip", "snappy", "lz4"}) {
      Records records = distinct_records(30, {.value_bytes = 200}) + Records{{.key = ""}, {.value = ""}};
      std::int64_t timestamp_ms = now_ms() - day_ms;
      for (Record& record : records) record.timestamp_ms = timestamp_ms++;
      send(records, codec);
    }
  }

  [[nodiscard]] std::set<int> source_formats() const {
    std::set<int> formats;
    for (const StoredBatch& batch : stored_batches(east->partition_folder(topic, 0))) formats.insert(batch.format);
    return formats;
  }

  void expect_copied_and_translated(const Missing& missing = {}) const {
    const Pairing pairs(sent, read_history(west->bootstrap(), topic), missing);
    for (const std::int64_t offset : {45, 64, 100, 128}) {
      EXPECT_TRUE(pairs.same_place(0, offset, antipode.json(translate_offset(offset)).at("offset"))) << offset;
    }
  }

  History sent;
};

TEST_F(OldFormats, CopiesFormat0WithoutInventingTimestamps) {
  source.create_topic(topic, {.config = {{"message.format.version", "0.9.0"}}});
  send_in_each_old_codec();
  ASSERT_THAT(source_formats(), ElementsAre(0));
  for (Record& record : sent.committed) record.timestamp_ms = -1;
  catch_up();
  expect_copied_and_translated();
}

TEST_F(OldFormats, CopiesFormat1FromInsideABatchAndOnIntoFormat2) {
  source.create_topic(topic, {.config = {{"message.format.version", "0.10.0"}}});
  send_in_each_old_codec();
  source.delete_records_before(topic, 0, 40);
  source.set_topic_config(topic, {{"message.format.version", "2.8-IV1"}});
  send(awkward_records(1));
  ASSERT_THAT(source_formats(), ElementsAre(1, 2));
  catch_up();
  expect_copied_and_translated(offsets(0, 40));
}

TEST_F(OldFormats, CopiesFormat1WithLogAppendTime) {
  source.create_topic(topic,
                      {.config = {{"message.format.version", "0.10.0"}, {"message.timestamp.type", "LogAppendTime"}}});
  const std::int64_t before = now_ms();
  send_in_each_old_codec();
  const std::int64_t after = now_ms();
  ASSERT_THAT(source_formats(), ElementsAre(1));
  catch_up();
  const Records copies = read_topic(west->bootstrap(), topic);
  ASSERT_EQ(copies.size(), sent.committed.size());
  for (std::size_t at = 0; at < copies.size(); ++at) {
    ASSERT_THAT(copies[at].timestamp_ms, testing::AllOf(testing::Ge(before), testing::Le(after)));
    sent.committed[at].timestamp_ms = copies[at].timestamp_ms;
  }
  expect_copied_and_translated();
}

}  // namespace
}  // namespace antipode::harness
