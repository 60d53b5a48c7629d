#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>

#include "storage/testing/rig.h"

namespace antipode::storage {
namespace {

using protocol::ErrorCode;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const Settings segment_per_batch{{"segment.bytes", "14"}};
const Settings compacted{{"segment.bytes", "14"},
                         {"cleanup.policy", "compact"},
                         {"delete.retention.ms", "10000"},
                         {"min.cleanable.dirty.ratio", "0"}};

Settings with(Settings settings, const std::string& key, const std::string& value) {
  settings[key] = value;
  return settings;
}
Slice one(const std::string& key = "k", std::size_t size = 5) { return batch_of({{key, std::string(size, 'v')}}); }
Slice from(Producer producer, std::int32_t sequence, bool transactional = false) {
  return batch_of({{"k", "v", 1}}, {.transactional = transactional, .producer = producer, .base_sequence = sequence});
}

struct Storage : ::testing::Test, Rig {
  std::vector<std::int64_t> offsets() { return offsets_of(consume(log())); }
  void write_many(int count, std::size_t size = 5) {
    for (int i = 0; i < count; ++i) write(one("k", size));
  }
  // Each round writes to two logs, and so to the journal.
  void write_pairs(int count, std::size_t size) {
    for (int i = 0; i < count; ++i) {
      ASSERT_TRUE(log(1).append(one("k", size)));
      write(one("k", size));
      loop.run_for(1s);
    }
  }
};

TEST_F(Storage, CreatesManyPartitionsWithTwoSyncsAndKeepsItsIdentity) {
  restart();
  const std::string cluster = store->cluster_id();
  disk->syncs = 0;
  create({{"retention.ms", "5"}}, 5000);
  EXPECT_EQ(disk->syncs, 2);
  const Uuid id = store->find("t")->id;
  lose_power();
  EXPECT_EQ(store->cluster_id(), cluster);
  EXPECT_EQ(cluster.size(), 22);
  EXPECT_EQ(store->find(id)->partitions.size(), 5000);
  EXPECT_EQ(disk->files_ending("").size(), 2);
}

TEST_F(Storage, RefusesBadTopics) {
  create();
  for (const char* name : {"", "..", "../x", "a b"}) {
    EXPECT_EQ(code_of(loop.run(store->create_topic(name, 1, {}))), ErrorCode::invalid_topic_exception);
  }
  EXPECT_EQ(code_of(loop.run(store->create_topic("t", 1, {}))), ErrorCode::topic_already_exists);
  EXPECT_EQ(code_of(loop.run(store->create_topic("u", max_partitions, {}))), ErrorCode::invalid_partitions);
  EXPECT_EQ(code_of(loop.run(store->grow_topic("t", 1))), ErrorCode::invalid_partitions);
  EXPECT_EQ(code_of(loop.run(store->configure_topic("t", {{"retention.ms", "soon"}}))), ErrorCode::invalid_config);
}

TEST_F(Storage, DeletingATopicRemovesItsFilesAndFailsItsLogs) {
  create();
  write(one());
  const std::shared_ptr<Log> held = store->log("t", 0);
  ASSERT_TRUE(held->append(one()));
  ASSERT_TRUE(loop.run(store->delete_topic("t")));
  EXPECT_EQ(code_of(held->append(one())), ErrorCode::unknown_topic_or_partition);
  EXPECT_THAT(disk->files_ending(".log"), IsEmpty());
  create();
  EXPECT_EQ(log().end_offset(), 0);
}

TEST_F(Storage, ShowsABatchOnlyOnceDurableAndThenWakesWatchers) {
  create();
  Signal signal(loop);
  const Watch watch(store->log("t", 0), signal);
  ASSERT_TRUE(log().append(one()));
  EXPECT_EQ(loop.run(log().read({}))->size(), 0);
  const Time before = loop.now();
  EXPECT_TRUE(loop.run(signal.wait_for(1s, [&] { return log().end_offset() == 1; })));
  EXPECT_LT(loop.now() - before, 5ms);
  EXPECT_EQ(code_of(loop.run(log().read({.offset = 2}))), ErrorCode::offset_out_of_range);
}

TEST_F(Storage, OneSyncCoversWritersOnManyPartitions) {
  create({}, 100);
  for (int round = 0; round < 2; ++round) {
    disk->syncs = 0;
    for (int i = 0; i < 300; ++i) ASSERT_TRUE(log(i % 100).append(one()));
    for (int i = 0; i < 100; ++i) ASSERT_TRUE(flush(log(i)));
  }
  EXPECT_EQ(disk->syncs, 1);
  lose_power();
  EXPECT_EQ(consume(log(99)).size(), 6);
}

TEST_F(Storage, RefusesACorruptBatchAndTwoAtOnce) {
  create();
  std::string bytes(one().view());
  EXPECT_EQ(code_of(log().append(Slice(bytes + bytes))), ErrorCode::invalid_record);
  bytes.back() = 'x';
  EXPECT_EQ(code_of(log().append(Slice(bytes))), ErrorCode::corrupt_message);
  EXPECT_EQ(code_of(log().append(Slice())), ErrorCode::corrupt_message);
}

TEST_F(Storage, RemembersAProducersLastFiveBatchesAfterTheirRecordsExpire) {
  create();
  for (int sequence = 0; sequence < 6; ++sequence) write(from({7, 1}, sequence));
  clean();
  lose_power();
  EXPECT_EQ(log().start_offset(), 6);
  EXPECT_EQ(log().append(from({7, 1}, 1))->base_offset, 1);
  EXPECT_EQ(code_of(log().append(from({7, 1}, 0))), ErrorCode::out_of_order_sequence_number);
  EXPECT_EQ(code_of(log().append(from({7, 1}, 7))), ErrorCode::out_of_order_sequence_number);
  EXPECT_EQ(code_of(log().append(from({7, 0}, 6))), ErrorCode::invalid_producer_epoch);
  EXPECT_EQ(code_of(log().append(from({7, 2}, 6))), ErrorCode::out_of_order_sequence_number);
  EXPECT_EQ(log().append(from({7, 2}, 0))->base_offset, 6);
}

TEST_F(Storage, ATransactionHoldsTheStableOffsetUntilItsMarkerIsDurable) {
  create();
  write(one());
  write(from({7, 0}, 0, true));
  lose_power();
  EXPECT_THAT(log().open_transactions(), ElementsAre(OpenTransaction{{7, 0}, 1}));
  EXPECT_EQ(code_of(log().append(from({7, 0}, 1))), ErrorCode::invalid_txn_state);
  ASSERT_TRUE(log().append_marker({7, 1}, false));
  EXPECT_EQ(log().last_stable_offset(), 1);
  ASSERT_TRUE(flush(log()));
  EXPECT_THAT(loop.run(log().read({.committed_only = true}))->aborted, ElementsAre(AbortedTransaction{7, 1, 2}));
  EXPECT_EQ(code_of(log().append(from({7, 0}, 1, true))), ErrorCode::invalid_producer_epoch);
}

TEST_F(Storage, KeepsAMirrorsOffsetsWithGapsAndHoles) {
  create();
  ASSERT_TRUE(log().append_at(batch_of({{"a"}}, {.base_offset = 5'000'000'000, .last_offset_delta = 3})));
  EXPECT_EQ(code_of(log().append_at(batch_of({{"b"}}, {.base_offset = 5'000'000'003}))),
            ErrorCode::offset_out_of_range);
  ASSERT_TRUE(log().skip_to(5'000'000'009));
  ASSERT_TRUE(flush(log()));
  lose_power();
  EXPECT_THAT(offsets(), ElementsAre(5'000'000'000));
  EXPECT_EQ(loop.run(log().read({.offset = 5'000'000'005}))->next_offset, 5'000'000'009);
}

TEST_F(Storage, ReadsWholeBatchesWithinTheLimit) {
  create();
  write_many(100, 1000);
  ASSERT_TRUE(loop.run(store->close()));
  restart();
  const std::size_t size = one("k", 1000).size();
  for (std::int64_t count = 1; count < 60; ++count) {
    EXPECT_EQ(loop.run(log().read({.offset = 33, .max_bytes = (count * size) + 9}))->next_offset, 33 + count);
  }
  EXPECT_EQ(loop.run(log().read({.max_bytes = 1}))->size(), size);
  EXPECT_EQ(loop.run(log().read({.max_bytes = 1, .at_least_one = false}))->size(), 0);
}

TEST_F(Storage, RollsByAgeAndExpiresByTime) {
  create({{"segment.ms", "1000"}, {"retention.ms", "5000"}});
  write(one());
  loop.run_for(3s);
  write(batch_of({{"k", "v", loop.wall_ms()}}));
  loop.run_for(3s);
  clean();
  EXPECT_THAT(offsets(), ElementsAre(1));
}

TEST_F(Storage, AHoldOutlastsARestartAndGivesWayToAFullDisk) {
  create(with(segment_per_batch, "retention.bytes", "1"));
  write_many(5);
  log().hold("flow", 2);
  loop.run_for(2s);
  lose_power();
  clean();
  EXPECT_EQ(log().start_offset(), 2);
  disk->capacity = 0;
  clean();
  EXPECT_THAT(offsets(), ElementsAre(4));
  EXPECT_EQ(disk->files_ending(".log").size(), 1);
}

TEST_F(Storage, CompactionExpiresTombstonesOnlyAfterTheirTimeAndHold) {
  create(compacted);
  for (const Item& item : std::vector<Item>{{"a"}, {"b"}, {"a", std::nullopt}, {"c"}}) write(batch_of({item}));
  clean();
  clean();
  EXPECT_THAT(offsets(), ElementsAre(1, 2, 3));
  loop.run_for(11s);
  log().hold("flow", 2);
  clean();
  EXPECT_THAT(offsets(), ElementsAre(1, 2, 3));
  log().hold("flow", std::nullopt);
  clean();
  EXPECT_THAT(offsets(), ElementsAre(1, 3));
  EXPECT_EQ(loop.run(log().read({.offset = 2}))->next_offset, 3);
}

TEST_F(Storage, CompactionDropsAbortedRecordsWithoutLettingThemReplaceOthers) {
  create(compacted);
  write(one());
  write(from({7, 0}, 0, true));
  ASSERT_TRUE(log().append_marker({7, 0}, false));
  write(one("other"));
  clean();
  EXPECT_THAT(offsets_of(consume(log(), false)), ElementsAre(0, 3));
}

TEST_F(Storage, CompactionWaitsForItsLagAndWorksInPassesWithLittleMemory) {
  options.compaction_memory = 100;
  create(with(compacted, "min.compaction.lag.ms", "5000"));
  for (const char* key : {"a", "b", "c", "a", "b", "c", "d"}) write(one(key));
  clean();
  EXPECT_EQ(offsets().size(), 7);
  loop.run_for(6s);
  for (int pass = 0; pass < 2; ++pass) clean();
  EXPECT_THAT(offsets(), ElementsAre(1, 2, 3, 4, 5, 6));
  clean();
  EXPECT_THAT(offsets(), ElementsAre(3, 4, 5, 6));
}

TEST_F(Storage, AFullDiskRefusesWritesAndThenCatchesUp) {
  create();
  write(one());
  disk->capacity = 0;
  ASSERT_TRUE(log().append(one()));
  EXPECT_EQ(flush(log()).error().outcome, Outcome::in_doubt);
  EXPECT_THAT(log().append(one()).error().what, HasSubstr("No space"));
  EXPECT_THAT(offsets(), ElementsAre(0));
  disk->capacity = 1 << 20;
  loop.run_for(2s);
  write(one());
  lose_power();
  EXPECT_THAT(offsets(), ElementsAre(0, 1, 2));
}

TEST_F(Storage, AStartAfterAKillReadsOnlyWhatFollowsTheCheckpoint) {
  options.checkpoint_bytes = 100'000;
  create();
  write_many(200, 10'000);
  disk->bytes_read = 0;
  restart();
  EXPECT_LT(disk->bytes_read, 200'000);
  EXPECT_EQ(log().end_offset(), 200);
}

TEST_F(Storage, DamageToAcknowledgedDataIsNeverTakenForATornTail) {
  create({}, 2);
  write_many(3);
  loop.run_for(1s);
  disk->flip_byte(disk->files_ending(".log").at(0), 2 * std::ssize(one().view()) + 62);
  for (int start = 0; start < 2; ++start) {
    restart();
    EXPECT_THAT(log().unavailable().value().what, HasSubstr("t[0]: the log is damaged at offset 2"));
    EXPECT_EQ(code_of(log().append(one())), ErrorCode::kafka_storage_error);
    write(one(), 1);
    loop.run_for(200s);
  }
}

TEST_F(Storage, DamageInOldDataIsReportedByTheReadThatMeetsIt) {
  create();
  write_many(3);
  ASSERT_TRUE(loop.run(store->close()));
  disk->flip_byte(disk->files_ending(".log").at(0), std::ssize(one().view()) + 62);
  restart();
  EXPECT_EQ(loop.run(log().read({}))->next_offset, 1);
  EXPECT_EQ(code_of(loop.run(log().read({.offset = 1}))), ErrorCode::kafka_storage_error);
}

TEST_F(Storage, AMissingSegmentIsReportedAndADamagedIndexIsHarmless) {
  create({{"segment.bytes", "100000"}});
  write_many(20, 10'000);
  ASSERT_TRUE(loop.run(store->close()));
  disk->flip_byte(disk->files_ending(".index").at(0), 30);
  restart();
  EXPECT_EQ(consume(log(), true, 1).size(), 20);
  disk->remove(disk->files_ending(".log").at(1));
  restart();
  EXPECT_THAT(log().unavailable().value().what, HasSubstr("missing"));
}

TEST_F(Storage, DamageInTheJournalIsReported) {
  create({}, 2);
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(log(1).append(one()));
    write(one());
  }
  disk->flip_byte("/data/journal/" + disk->list("/data/journal").begin()->first, 40);
  EXPECT_THAT(open().error().what, HasSubstr("the journal is damaged"));
}

TEST_F(Storage, ABusyJournalOverwritesItsLastFileWhoseOldFramesDoNotCount) {
  options.journal_bytes = 20'000;
  create({}, 2);
  write_pairs(23, 1000);
  const auto files = disk->list("/data/journal");
  ASSERT_EQ(files.size(), 1);
  EXPECT_GE(files.begin()->second, options.journal_bytes);  // Three rounds alone would be much less.
  lose_power();
  EXPECT_EQ(consume(log(0)).size(), 23);
  EXPECT_EQ(consume(log(1)).size(), 23);
}

TEST_F(Storage, AnIdleStoreKeepsNoSpareJournal) {
  options.journal_bytes = 1000;
  create({}, 2);
  write_pairs(1, 1000);
  ASSERT_TRUE(disk->list("/data/journal").contains("spare"));
  loop.run_for(121s);
  EXPECT_THAT(disk->list("/data/journal"), IsEmpty());
}

// Each answer is followed by a request, and those come one by one.
Task<> produce(Loop& loop, Log& to, Time& line_free) {
  for (int i = 0; i < 1000; ++i) {
    line_free = std::max(line_free, loop.now()) + 1us;
    co_await loop.sleep(line_free - loop.now());
    EXPECT_TRUE(co_await to.wait_durable(to.append(one())->end_offset));
  }
}

TEST_F(Storage, APipeliningProducersRequestsComeToShareOneSync) {
  create({}, 5);
  Time line_free;
  const auto before = disk->syncs;
  TaskGroup requests(loop);
  for (int partition = 0; partition < 5; ++partition) requests.spawn(produce(loop, log(partition), line_free));
  loop.run(requests.join());
  EXPECT_LT(disk->syncs - before, 1300);
}

struct RealStorage : Storage {
  void SetUp() override {
    folder = ::testing::TempDir() + "storage-XXXXXX";
    options.folder = std::string(::mkdtemp(folder.data())) + "/new/logs";
    disk = nullptr;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string folder;
};

TEST_F(RealStorage, AFileRangeOutlivesItsTopic) {
  create();
  const Slice batch = one("k", 100'000);
  write(batch);
  const FileRange range = loop.run(log().read({.allow_file_range = true}))->range.value();
  ASSERT_TRUE(loop.run(store->delete_topic("t")));
  std::string bytes(range.size, '\0');
  EXPECT_EQ(::pread(range.descriptor, bytes.data(), bytes.size(), range.position), batch.size());
  EXPECT_TRUE(bytes.substr(16) == batch.view().substr(16));
}

TEST_F(RealStorage, AnOverwrittenJournalRestoresWhatASegmentLost) {
  options.journal_bytes = 20'000;
  create({}, 2);
  write_pairs(23, 1000);
  write(one("k", 100));  // Alone, so the journal's next frame is not synced.
  loop.run_for(100ms);
  write_pairs(1, 1000);
  store.reset();
  for (const auto& entry : std::filesystem::recursive_directory_iterator(options.folder)) {
    if (entry.path().extension() == ".log") std::filesystem::resize_file(entry, entry.file_size() - 1000);
  }
  restart();
  EXPECT_EQ(consume(log(0)).size(), 25);
  EXPECT_EQ(consume(log(1)).size(), 24);
}

TEST_F(RealStorage, KeepsFewFilesOpenAndOtherStoresOut) {
  const auto open_files = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  const auto before = open_files();
  options.max_open_files = 8;
  create({}, 40);
  for (int i = 0; i < 40; ++i) write(one(), i);
  restart();
  for (int i = 0; i < 40; ++i) EXPECT_EQ(consume(log(i)).size(), 1);
  EXPECT_LE(open_files() - before, 10);
  EXPECT_THAT(loop.run(Store::open(loop, options)).error().what, HasSubstr("in use"));
}

}  // namespace
}  // namespace antipode::storage
