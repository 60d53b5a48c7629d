// librdkafka writes and reads records.
#include <algorithm>
#include <span>
#include <utility>

#include "integration-tests/clients/served.h"
#include "integration-tests/harness/history.h"

namespace antipode::harness {
namespace {

using ClientRecords = Served;

// What a faithful log would hold, had `records` been written to an empty topic.
History as_history(Records records) {
  std::ranges::stable_sort(records, {}, &Record::partition);
  std::map<int, std::int64_t> next;
  for (Record& record : records) record.offset = next[record.partition]++;
  return {.committed = records, .uncommitted = records};
}

TEST_F(ClientRecords, ComeBackUnchangedInEveryCodecAfterAKill) {
  admin.create_topic(topic, {.partitions = 2});
  Records sent;
  for (const char* codec : {"none", "gzip", "snappy", "lz4", "zstd"}) {
    const Records records =
        awkward_records(2) + distinct_records(200, {.partitions = 2, .value_bytes = 500, .timestamp_ms = now_ms()});
    Producer(bootstrap, {{"compression.type", codec}}).write(topic, records);
    sent.append_range(records);
  }
  node.crash();
  EXPECT_EQ(describe(compare(as_history(sent), read_history(bootstrap, topic))), "");
}

TEST_F(ClientRecords, ArriveWithoutWaitingForTheDisk) {
  admin.create_topic(topic);
  Records sent;
  for (const char* acks : {"0", "1"}) {
    const Records records = distinct_records(100);
    Producer(bootstrap, {{"enable.idempotence", "false"}, {"acks", acks}}).write(topic, records);
    sent.append_range(records);
  }
  wait_until("all can be read", [&] { return committed_values(topic) == values_of(sent); });
}

TEST_F(ClientRecords, AnIdempotentProducerWritesEachOnceThroughKills) {
  admin.create_topic(topic, {.partitions = 3});
  Producer producer(bootstrap, {{"linger.ms", "0"}, {"batch.num.messages", "20"}});
  Records sent;
  for (int round = 0; round < 5; ++round) {
    const Records records = distinct_records(6000, {.partitions = 3, .timestamp_ms = now_ms()});
    producer.write(topic, {records.front()});
    for (const Record& record : std::span(records).subspan(1)) producer.send(topic, record);
    node.crash();
    sent.append_range(records);
  }
  producer.flush();
  EXPECT_EQ(describe(compare(as_history(sent), read_history(bootstrap, topic))), "");
}

TEST_F(ClientRecords, AreFoundByTimeInsideCompressedBatches) {
  admin.create_topic(topic);
  const std::int64_t start = now_ms() - hour_ms;
  Records records = distinct_records(2000, {.value_bytes = 200});
  for (std::int64_t time = start; Record& record : records) record.timestamp_ms = std::exchange(time, time + 10);
  records[500].timestamp_ms = start + 7000;
  Producer(bootstrap, {{"compression.type", "zstd"}, {"batch.num.messages", "64"}}).write(topic, records);
  node.crash();
  EXPECT_EQ(admin.offset_at(topic, 0, 1), 0);
  EXPECT_EQ(admin.offset_at(topic, 0, start + 1001), 101);
  EXPECT_EQ(admin.offset_at(topic, 0, start + 6000), 500);
  EXPECT_EQ(admin.offset_at(topic, 0, start + 19'990), 1999);
  EXPECT_EQ(admin.offset_at(topic, 0, start + 19'991), -1);
}

TEST_F(ClientRecords, DeletedOnesStayGoneAfterAKill) {
  create_with(distinct_records(100));
  admin.delete_records_before(topic, 0, 37);
  EXPECT_THAT([&] { admin.delete_records_before(topic, 0, 101); }, fails_with("out of range"));
  node.crash();
  const Records left = read_topic(bootstrap, topic);
  ASSERT_EQ(left.size(), 63);
  EXPECT_EQ(left.front().offset, 37);
}

using ClientCleaning = Served;

// One test, since the node cleans only every half minute.
TEST_F(ClientCleaning, RetentionAndCompactionTakeWhatTheyShouldAndNoOffsetIsReused) {
  create_with(distinct_records(50, {.timestamp_ms = now_ms() - day_ms}), {.config = {{"retention.ms", "3600000"}}});
  admin.create_topic("large", {.config = {{"segment.bytes", "1048576"}, {"retention.bytes", "2000000"}}});
  Producer(bootstrap, {{"batch.size", "100000"}}).write("large", distinct_records(800, {.value_bytes = 10'000}));
  admin.create_topic("table", {.config = {{"cleanup.policy", "compact"},
                                          {"segment.ms", "100"},
                                          {"min.cleanable.dirty.ratio", "0"},
                                          {"delete.retention.ms", "100"}}});
  Producer producer(bootstrap, {{"compression.type", "lz4"}});
  producer.write("table", {{.key = "a", .value = "old"},
                           {.key = "b", .value = "deleted"},
                           {.key = "a", .value = "new"},
                           {.key = "b"},
                           {.key = "c", .value = "only"}});
  const auto holds_only_last_values = [&] {
    producer.write("table", {{.key = "filler", .value = "closes the segment"}});
    const Records left = read_topic(bootstrap, "table");
    return left.size() > 2 && left[0].offset == 2 && left[1].offset == 4;
  };
  wait_until("old values and the tombstone have gone", holds_only_last_values, 4 * patience);
  EXPECT_THAT([&] { producer.write("table", {{.value = "no key"}}); }, fails_with("validate"));

  node.crash();
  EXPECT_THAT(read_topic(bootstrap, "large").size(), testing::AllOf(testing::Ge(190), testing::Le(310)));
  Producer(bootstrap).write(topic, distinct_records(1));
  EXPECT_EQ(read_topic(bootstrap, topic).at(0).offset, 50);
}

}  // namespace
}  // namespace antipode::harness
