// Shows, with no daemon, that the harness does to real brokers what the other tests rely on.

#include <algorithm>

#include "integration-tests/harness/segments.h"
#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

class Harness : public Scenario {};

TEST_F(Harness, RunsTwoClustersOfTheChosenVersions) {
  EXPECT_THAT(east->log(), HasSubstr("Kafka version: " + source_version()));
  EXPECT_THAT(west->log(), HasSubstr("Kafka version: " + target_version()));
  EXPECT_NE(source.cluster_id(), target.cluster_id());
}

TEST_F(Harness, ReadsBackExactlyWhatItWrote) {
  const Records records = awkward_records(3);
  create_with(records, {.partitions = 3});
  const History written{.committed = records};
  EXPECT_EQ(describe(compare(written, read_history(east->bootstrap(), topic))), "");
}

TEST_F(Harness, FindsEachFaultPlantedInARealTopic) {
  const Shape shape{.timestamp_ms = now_ms()};
  const Records good = distinct_records(5, shape);
  const Records aborted = distinct_records(1, shape);
  source.create_topic(topic);
  Producer producer = transactional_producer();
  transact(producer, good, Ending::commit);
  transact(producer, aborted, Ending::abort);
  Record nulled = good[4];
  nulled.value = std::nullopt;

  const std::map<std::string, Records> copies{{"lost", {good[0], good[1], good[3], good[4]}},
                                              {"repeated", good + Records{good[4]}},
                                              {"reordered", {good[0], good[2], good[1], good[3], good[4]}},
                                              {"altered", {good[0], good[1], good[2], good[3], nulled}},
                                              {"aborted", good + aborted}};
  Producer forger(west->bootstrap());
  for (const auto& [fault, records] : copies) {
    const std::string name = named(fault);
    target.create_topic(name);
    forger.write(name, records);
    EXPECT_THAT([&] { expect_mirrored({.as = name}); }, testing::ThrowsMessage<Failure>(HasSubstr("2 " + fault)));
  }
  target.create_topic(topic);
  forger.write(topic, good);
  await_mirrored();
  EXPECT_TRUE(pairing().same_place(0, source.end_offset(topic), 5));
}

TEST_F(Harness, SeesAnOpenTransactionOnlyWhenReadingUncommitted) {
  create_with(distinct_records(2));
  Producer producer = transactional_producer();
  producer.begin();
  producer.write(topic, distinct_records(3));
  const History history = read_history(east->bootstrap(), topic);
  EXPECT_EQ(history.committed.size(), 2);
  EXPECT_EQ(history.uncommitted.size(), 5);
  EXPECT_TRUE(source.has_open_transaction(topic));
  producer.abort();
  wait_for_markers();
}

TEST_F(Harness, CommitsAndReadsPositionsWithMetadataAndLeaderEpoch) {
  create_with(distinct_records(10));
  EXPECT_FALSE(source.committed(group, topic));
  source.commit(group, topic, 0, {.offset = 4, .metadata = "note", .leader_epoch = 10});
  EXPECT_THAT(source.committed(group, topic), testing::Optional(testing::FieldsAre(4, "note", 10)));
  EXPECT_THAT(source.groups(), testing::Contains(group));
  source.delete_group(group);
  EXPECT_FALSE(source.committed(group, topic));
}

TEST_F(Harness, AMemberResumesFromItsGroupAndCommitsWhatItConsumed) {
  create_with(distinct_records(10));
  source.commit(group, topic, 0, {.offset = 4});
  GroupMember member(east->bootstrap(), group, topic);
  EXPECT_EQ(member.consume(3).front().offset, 4);
  member.commit();
  EXPECT_THAT(source.committed(group, topic), testing::Optional(testing::Field(&Commit::offset, 7)));
}

TEST_F(Harness, ChangesTopics) {
  create_with(distinct_records(10), {.config = {{"retention.bytes", "123456789"}}});
  source.grow_topic(topic, 3);
  source.set_topic_config(topic, {{"segment.ms", "7654321"}});
  source.delete_records_before(topic, 0, 4);
  EXPECT_EQ(source.partitions(topic).size(), 3);
  EXPECT_EQ(source.topic_config(topic).at("retention.bytes"), "123456789");
  EXPECT_EQ(source.start_offset(topic), 4);
  EXPECT_EQ(source.end_offset(topic), 10);
  source.delete_topic(topic);
  source.create_topic(topic);
  EXPECT_EQ(source.end_offset(topic), 0);
}

TEST_F(Harness, ReadsCodecsFromSegmentFiles) {
  source.create_topic(topic);
  std::vector<std::string> codecs{"none", "gzip", "snappy", "lz4", "zstd"};
  for (const std::string& codec : codecs)
    write(distinct_records(1, {.value_bytes = 500}), topic, {{"compression.type", codec}});
  std::vector<std::string> stored;
  for (const StoredBatch& batch : stored_batches(east->partition_folder(topic, 0))) stored.push_back(batch.codec);
  EXPECT_EQ(stored, codecs);
}

TEST_F(Harness, HasTheCleanerLeaveHoles) {
  source.create_topic(topic, eagerly_compacted());
  write_and_compact();
  const Records left = read_topic(east->bootstrap(), topic);
  EXPECT_EQ(source.end_offset(topic) - std::ssize(left), 14 + 40 + 20 + 6);
}

TEST_F(Harness, AKilledBrokerComesBackWithItsRecords) {
  create_with(distinct_records(10));
  const pid_t killed = east->broker().pid();
  east->broker().kill();
  east->revive();
  EXPECT_NE(east->broker().pid(), killed);
  EXPECT_EQ(read_topic(east->bootstrap(), topic).size(), 10);
}

TEST_F(Harness, ReportsHowAProcessEndedAndBoundsTheWait) {
  EXPECT_THAT(run_to_end({"sh", "-c", "echo out; echo err >&2; exit 3"}), testing::FieldsAre(3, "out\n", "err\n"));
  EXPECT_THROW(run_to_end({"sleep", "60"}, 50ms), Failure);
  EXPECT_GT(east->broker().peak_resident_bytes(), 50'000'000);
  EXPECT_GT(east->broker().cpu_seconds(), 0.1);
}

}  // namespace
}  // namespace antipode::harness
