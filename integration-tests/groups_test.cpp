#include <nlohmann/json.hpp>

#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

class Groups : public Scenario {
 protected:
  void commit(std::int64_t offset) const { source.commit(group, topic, 0, {.offset = offset}); }

  // 100 records, and the group at 30 on both sides.
  void start_following() {
    create_with(distinct_records(100));
    commit(30);
    antipode.start();
    await_position(30);
  }

  void consume_on_target(std::size_t count) const {
    GroupMember member(west->bootstrap(), group, topic);
    member.consume(count);
    member.commit();
  }
};

TEST_F(Groups, FollowExactlyDeepInsideAMillionRecords) {
  source.create_topic(topic);
  write(distinct_records(1'000'000), topic, {{"compression.type", "lz4"}});
  commit(300'000);
  catch_up();
  EXPECT_TRUE(pairing().same_place(0, 300'000, target_position()));
  EXPECT_EQ(group_status().at("state"), "exact");
}

TEST_F(Groups, LetAConsumerResumeAtTheRecordWhereItStopped) {
  source.create_topic(topic);
  Producer producer = transactional_producer();
  for (const Ending ending : {Ending::commit, Ending::abort, Ending::commit})
    transact(producer, distinct_records(10), ending);
  GroupMember on_source(east->bootstrap(), group, topic);
  on_source.consume(13);
  on_source.commit();
  catch_up();
  EXPECT_EQ(GroupMember(west->bootstrap(), group, topic).consume(1).front().value, on_source.consume(1).front().value);
}

TEST_F(Groups, HaveNoLagOnTheTargetOnceCaughtUpOnTheSource) {
  source.create_topic(topic);
  Producer producer = transactional_producer();
  transact(producer, distinct_records(50), Ending::commit);
  // Clients differ in whether they step over the marker.
  commit(50);
  source.commit(named("past-marker"), topic, 0, {.offset = 51});
  // The second run adds a marker of its own to the target.
  for (int run = 1; run <= 2; ++run) {
    catch_up();
    EXPECT_EQ(target_position(), target.end_offset(topic)) << "run " << run;
    EXPECT_EQ(target_position(named("past-marker")), target.end_offset(topic)) << "run " << run;
  }
}

TEST_F(Groups, StopAtTheEndOfAStalledMirrorEvenAcrossARestart) {
  start_following();
  Producer blocker = transactional_producer();
  blocker.begin();
  blocker.write(topic, distinct_records(1));
  write(distinct_records(50));
  commit(140);
  await_position(100);
  await_group_state("behind");
  antipode.daemon().kill();
  antipode.start();
  let_groups_sync();
  await_position(100);
  await_group_state("behind");

  blocker.abort();
  wait_for_markers();
  await_position(140);
  await_group_state("exact");
}

TEST_F(Groups, AreNeverTranslatedByTime) {
  const std::int64_t now = now_ms();
  create_with(distinct_records(1000, {.timestamp_ms = now}) + distinct_records(1000, {.timestamp_ms = now - hour_ms}));
  commit(537);
  source.commit(named("after-step"), topic, 0, {.offset = 1500});
  catch_up();
  await_position(537);
  await_position(1500, 0, named("after-step"));
}

TEST_F(Groups, KeepTheirMetadataButNotTheirLeaderEpoch) {
  create_with(distinct_records(20, {.partitions = 2}), {.partitions = 2});
  const std::string metadata = R"({"topologyId":"größe-1"})";
  source.commit(group, topic, 1, {.offset = 4, .metadata = metadata, .leader_epoch = 10});
  antipode.start();
  await_position(4, 1);
  EXPECT_EQ(target.committed(group, topic, 1).value().metadata, metadata);
  EXPECT_EQ(target.committed(group, topic, 1).value().leader_epoch, -1);
  EXPECT_EQ(target_position(group, 0), -1) << "it has no position there on the source";
  source.commit(group, topic, 1, {.offset = 4, .metadata = "changed"});
  wait_until("new metadata follows", [&] { return target.committed(group, topic, 1).value().metadata == "changed"; });
}

TEST_F(Groups, FollowForwardsAndBackwards) {
  start_following();
  for (const std::int64_t offset : {100, 10, 0}) {
    commit(offset);
    await_position(offset);
  }
}

TEST_F(Groups, AreStillOursAfterTheDataDirIsLost) {
  start_following();
  antipode.daemon().kill();
  commit(60);
  elsewhere.start();
  await_position(60);
}

TEST_F(Groups, AreOursIfTheyWereOnTheTargetBeforeTheFirstStart) {
  target.create_topic(topic);
  target.commit(group, topic, 0, {.offset = 0});
  start_following();
  await_group_state("exact");
}

TEST_F(Groups, AreLeftAloneWhileTheyHaveMembersOnTheTarget) {
  start_following();
  const std::int64_t position = target_position();
  {
    const GroupMember member(west->bootstrap(), group, topic);
    commit(60);
    let_groups_sync();
    EXPECT_EQ(target_position(), position);
    EXPECT_THAT(group_status().at("state").get<std::string>(), testing::AnyOf("skipped", "moved"));
  }
  await_position(60);
}

TEST_F(Groups, ThatMovedToTheTargetAreLeftAloneAfterARestart) {
  start_following();
  consume_on_target(25);
  const std::int64_t position = target_position();
  antipode.daemon().kill();
  std::filesystem::remove_all(antipode.data_dir());
  antipode.start();
  let_groups_sync();
  await_group_state("moved");
  EXPECT_EQ(target_position(), position);
  await_healthy();
}

TEST_F(Groups, ThatAdvanceOnBothSidesDivergeUntilReclaimed) {
  start_following();
  consume_on_target(25);
  const std::int64_t position = target_position();
  commit(90);
  await_group_state("diverged");
  EXPECT_EQ(target_position(), position);
  EXPECT_EQ(antipode.run({"status"}).status, 1);
  antipode.must({"resume", flow, "--group", group});
  await_position(90);
  await_group_state("exact");
  await_healthy();
}

TEST_F(Groups, BelowTheTargetsFirstRecordMoveToItAndReportWhatTheyMiss) {
  start_following();
  const std::int64_t first_retained = read_topic(west->bootstrap(), topic).at(50).offset;
  target.delete_records_before(topic, 0, first_retained);
  commit(10);
  wait_until("the group is at the first record", [&] { return target_position() == first_retained; });
  const Json missed{{"topic", topic}, {"partition", 0}, {"from", 10}, {"to", 50}};
  wait_until("the range is reported", [&] { return group_status().at("missed") == Json::array({missed}); });
}

TEST_F(Groups, BeforeTheStartOfTheMirrorReportWhatTheyMiss) {
  create_with(distinct_records(50));
  commit(10);
  configure(R"(start = "latest")");
  catch_up();
  write(distinct_records(5));
  catch_up();
  const Json missed{{"topic", topic}, {"partition", 0}, {"from", 10}, {"to", 50}};
  EXPECT_EQ(group_status().at("missed"), Json::array({missed}));
  EXPECT_THAT(target_position(),
              testing::AllOf(testing::Ge(0), testing::Le(read_topic(west->bootstrap(), topic).at(0).offset)));
}

TEST_F(Groups, ThatExpiredOnTheTargetAreRestoredAtTheNextStart) {
  start_following();
  EXPECT_EQ(antipode.daemon().stop(), 0);
  target.delete_group(group);
  catch_up();
  await_position(30);
}

TEST_F(Groups, AreJournalledWithoutCommitGroupsAndOutliveTheSource) {
  create_with(distinct_records(100));
  commit(30);
  configure("commit_groups = false");
  catch_up();
  EXPECT_EQ(target_position(), -1);
  const Port nobody;
  configure_source_address(nobody.address(), "commit_groups = false");
  elsewhere.must({"translate", flow, "--group", group, "--commit"});
  await_position(30);
}

TEST_F(Groups, AreChosenByNameAndOnlyForMirroredTopics) {
  create_with(distinct_records(10));
  create_with(distinct_records(10), {}, named("private"));
  target.create_topic(named("private"));
  for (const char* name : {"app-1", "app-tmp-1", "app-tmp-kept", "other"})
    source.commit(named(name), topic, 0, {.offset = 5});
  source.commit(named("app-1"), named("private"), 0, {.offset = 5});
  configure(R"(groups = [".*app-.*", ")" + named("app-tmp-kept") + "\"]\n" + R"(exclude_groups = [".*-tmp-.*"])",
            {topic});
  catch_up();
  for (const char* name : {"app-1", "app-tmp-kept"}) await_position(5, 0, named(name));
  for (const char* name : {"app-tmp-1", "other"}) EXPECT_EQ(target_position(named(name)), -1) << name;
  EXPECT_FALSE(target.committed(named("app-1"), named("private")));
}

// Promises that take half a minute or more to fall due.
class LongWaits : public Groups {};

TEST_F(LongWaits, APositionThatExpiredOnTheTargetIsRestored) {
  start_following();
  target.delete_group(group);
  wait_until("the position is back", [&] { return target_position() >= 0; }, 150s);
  await_position(30);
}

TEST_F(LongWaits, ATransactionLeftOpenMakesTheFlowUnhealthy) {
  start_following();
  Producer producer = transactional_producer();
  producer.begin();
  producer.write(topic, distinct_records(1));
  await_healthy();
  wait_until("the flow is unhealthy", [&] { return status().at("healthy") == false; }, 90s);
  EXPECT_EQ(partition_status().at("problem").at("cause"), "open_transaction");
  producer.abort();
  await_healthy();
}

TEST_F(LongWaits, UntilCaughtUpGivesUpOnASourceThatNeverAnswers) {
  const Port nobody;
  configure_source_address(nobody.address());
  const Finished finished = antipode.run({"run", "--until-caught-up"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr(nobody.address()));
}

}  // namespace
}  // namespace antipode::harness
