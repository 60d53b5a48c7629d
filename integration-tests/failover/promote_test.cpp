// promote, and its rehearsal.
#include <thread>

#include "integration-tests/failover/regions.h"

namespace antipode::harness {
namespace {

class Promote : public EveryLayout {};
ON_EVERY_LAYOUT(Promote);

// Writes to partition 1 until it is stopped.
class Writer {
 public:
  explicit Writer(const TopicAt& topic)
      : producer_(topic.bootstrap(), {{"enable.idempotence", "false"}, {"linger.ms", "0"}}), topic_(topic.name()) {
    write_one();
    thread_ = std::jthread([this](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(20ms)) write_one();
    });
  }

  Records stop() {
    thread_ = {};
    return written_;
  }

 private:
  void write_one() {
    written_.push_back(distinct_records(2, {.partitions = 2}).back());
    producer_.write(topic_, {written_.back()});
  }

  Producer producer_;
  std::string topic_;
  Records written_;
  std::jthread thread_;
};

TEST_P(Promote, WaitsForWritersToStopAndThenMovesEverything) {
  mirror();
  Writer writer(on_east);
  Running promoting(host, promote("west", {"--idle", "2s"}));
  std::this_thread::sleep_for(2500ms);
  ASSERT_TRUE(promoting.process().running()) << promoting.output();
  on_east.commit_past(group, pending);
  const Records last = writer.stop();
  ASSERT_EQ(promoting.process().wait(), 0) << promoting.output();
  EXPECT_EQ(on_west.held(), labels(done + pending + last));
  EXPECT_EQ(on_west.unread(group), labels(last));
  await_healthy();
}

TEST_P(Promote, GivesUpNamingThePartitionsStillWrittenAndTheMirrorGoesOn) {
  flow_keys = "commit_groups = false";
  mirror();
  Writer writer(on_east);
  const Json report = must_fail(promote("west", {"--idle", "2s", "--timeout", "3s"}));
  const Records meanwhile = writer.stop();
  EXPECT_EQ(report.at("changed"), false);
  EXPECT_EQ(report.at("partitions").size(), 2);
  for (const Json& each : report.at("partitions")) {
    EXPECT_EQ(each.at("state") == "still_written", each.at("partition") == 1) << each;
  }
  EXPECT_EQ(standing(topic), "east>west mirroring");
  EXPECT_THAT(on_west.positions(group), IsEmpty());
  on_west.await(done + pending + meanwhile + on_east.write(4));
  await_healthy();
}

TEST_P(Promote, NoticesAWriteBetweenTheQuietSpellAndTheFence) {
  mirror();
  Running promoting(host, promote("west", {"--idle", "2s"}));
  std::this_thread::sleep_for(1s);
  // No fence can go up while west is frozen, and the spell runs out meanwhile.
  west.process().freeze();
  std::this_thread::sleep_for(2s);
  const Records last = on_east.write(2);
  west.process().thaw();
  ASSERT_EQ(promoting.process().wait(), 0) << promoting.output();
  EXPECT_EQ(on_west.held(), labels(done + pending + last));
}

TEST_P(Promote, GivesUpOnAnOpenTransactionAndTakesItOnceCommitted) {
  mirror();
  OpenTransaction transaction(on_east);
  const Json report = must_fail(promote("west", {"--timeout", "1s"}));
  EXPECT_THAT(of_partitions(report, topic, "state"), ElementsAre("open_transaction"));
  EXPECT_EQ(standing(topic), "east>west mirroring");
  transaction.commit();
  must(promote("west"));
  EXPECT_EQ(on_west.unread(group), labels(pending + transaction.records));
}

TEST_P(Promote, GivesUpOnAPausedPartitionWithRecordsToCopy) {
  mirror();
  host.must({"pause", flow});
  const Records waiting = on_east.write(4);
  EXPECT_THAT(of_partitions(must_fail(promote("west", {"--timeout", "1s"})), topic, "state"), ElementsAre("paused"));
  host.must({"resume", flow});
  on_west.await(done + pending + waiting);
}

TEST_P(Promote, CopiesTheRestItselfIfNoDaemonRuns) {
  mirror();
  const TopicAt recent = east.topic(named("stock"));
  // While the link is down, the daemon of local logs serves them and copies nothing.
  sever();
  const Records rest = on_east.write(4);
  on_east.commit_past(group, pending);
  recent.create();
  const Records stock = recent.write(4);
  rejoin_with_no_daemon();
  must(promote("west"));
  sever();
  EXPECT_EQ(on_west.held(), labels(done + pending + rest));
  EXPECT_EQ(on_west.unread(group), labels(rest));
  EXPECT_EQ(west.topic(recent.name()).held(), labels(stock));
}

TEST_P(Promote, TakesATopicThatWasCreatedAMomentAgo) {
  mirror();
  const TopicAt recent = east.topic(named("stock"));
  recent.create();
  const Records stock = recent.write(4);
  must(promote("west"));
  EXPECT_EQ(west.topic(recent.name()).held(), labels(stock));
}

TEST_P(Promote, LetsNewIdempotentAndTransactionalProducersWrite) {
  mirror();
  // Fresh clusters give out the same producer ids.
  for (int producer = 0; producer < 2; ++producer) {
    pending.append_range(on_east.write(4, {{"enable.idempotence", "true"}}));
  }
  must(promote("west"));
  for (int producer = 0; producer < 2; ++producer) {
    pending.append_range(on_west.write(4, {{"enable.idempotence", "true"}}));
  }
  OpenTransaction transaction(on_west);
  transaction.commit();
  on_west.await_unread(group, pending + transaction.records);
}

TEST_P(Promote, IsUnhealthyOnceAWriterTurnsUpBehindTheCut) {
  mirror();
  must(promote("west"));
  await_healthy();
  on_east.write(2);
  await_past_cut();
  let_the_daemon_copy();
  EXPECT_EQ(on_west.held(), labels(done + pending));
}

class Drill : public EveryLayout {};
ON_EVERY_LAYOUT(Drill);

TEST_P(Drill, LeavesNoTraceAndForetellsTheFailover) {
  flow_keys = "commit_groups = false";
  mirror();
  await_healthy();
  const std::string before = all_that_shows();
  const auto groups_before = std::pair(east.admin().groups(), west.admin().groups());
  const Json foretold = group_in(must({"drill", flow, "--rpo", "30s"}), group);
  EXPECT_EQ(all_that_shows(), before);
  EXPECT_THAT(groups_before.first, testing::IsSupersetOf(east.admin().groups()));
  EXPECT_THAT(groups_before.second, testing::IsSupersetOf(west.admin().groups()));
  EXPECT_EQ(foretold.at("rereads"), 0);
  EXPECT_EQ(foretold.at("misses"), 0);

  const Records more = on_east.write(4);
  on_west.await(done + pending + more);
  sever();
  must(failover("west"));
  EXPECT_EQ(on_west.unread(group), labels(pending + more));
  Positions expected;
  for (const Json& each : foretold.at("positions")) expected[{topic, each.at("partition")}] = each.at("offset");
  EXPECT_EQ(on_west.positions(group), expected);
}

TEST_P(Drill, CountsWhatAGroupWouldReadAgainAndFailsOverTheRpo) {
  mirror();
  OpenTransaction blocker(on_east);
  on_east.write(4);
  on_east.commit_past(group, pending);
  on_west.await_unread(group, {});
  Json report;
  retry([&] { report = must_fail({"drill", flow, "--rpo", "1s"}); });
  EXPECT_EQ(group_in(report, group).at("rereads"), pending.size());
  EXPECT_EQ(group_in(must_fail({"drill", flow, "--rpo", "1s", "--positions", "latest"}), group).at("rereads"), 0);
  blocker.abort();
  retry([&] { must({"drill", flow, "--rpo", "5s"}); });
}

TEST_P(Drill, CountsWhatAGroupWouldMiss) {
  mirror();
  for (const Record& record : on_west.read()) {
    if (record.value == pending.front().value) west.admin().delete_records_before(topic, 0, record.offset + 1);
  }
  EXPECT_EQ(group_in(console().json({"drill", flow}), group).at("misses"), 1);
}

TEST_P(Drill, FailsWhileSomethingIsPausedOrTheLagIsUnknown) {
  mirror();
  host.must({"pause", flow, "--topic", topic});
  EXPECT_THAT(must_fail({"drill", flow}).at("problems").dump(), HasSubstr("pause"));
  host.must({"resume", flow});
  retry([&] { must({"drill", flow}); });
  sever();
  retry([&] { must_fail({"drill", flow, "--rpo", "1s"}); });
}

TEST_P(Drill, RehearsesTheWayHomeAfterAReverse) {
  mirror();
  must(promote("west"));
  must(reverse("east"));
  const Records fresh = on_west.write(4);
  on_west.commit_past(group, pending);
  on_east.await_unread(group, fresh);
  await_fallback(host, flow, "east", on_west, group);
  Positions foretold;
  const Json report = group_in(must({"drill", flow, "--rpo", "30s"}), group);
  for (const Json& each : report.at("positions")) foretold[{topic, each.at("partition")}] = each.at("offset");
  EXPECT_EQ(foretold, on_east.positions(group));
}

}  // namespace
}  // namespace antipode::harness
