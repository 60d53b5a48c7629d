#include <fmt/format.h>

#include "integration-tests/failover/regions.h"
#include "integration-tests/traffic.h"

namespace antipode::harness {
namespace {

class Failover : public EveryLayout {
 protected:
  // The group has processed `pending`, and committed that, but what it wrote for them is held up on east.
  void commit_input_ahead_of_output() {
    output.create();
    mirror();
    blocker.emplace(output);
    output.write(4);
    on_east.commit_past(group, pending);
    on_west.await_unread(group, {});
  }

  const TopicAt output = east.topic(named("invoices"));
  std::optional<OpenTransaction> blocker;
};
ON_EVERY_LAYOUT(Failover);

TEST_P(Failover, LetsAConsumerResumeAtTheRecordWhereItStopped) {
  on_east.create();
  OpenTransaction(on_east).abort();
  const Records written = on_east.write(20);
  Records processed;
  {
    GroupMember member(east.bootstrap(), group, topic);
    processed = member.consume(13);
    member.commit();
  }
  start_daemon();
  on_west.await(written);
  await_fallback_to_west(on_east, group);
  sever();
  EXPECT_EQ(group_in(must(failover("west")), group).at("state"), "moved");
  EXPECT_EQ(labels(processed + GroupMember(west.bootstrap(), group, topic).consume(7)), labels(written));
}

TEST_P(Failover, LeavesOutAnOpenTransactionAndSaysWhatDidNotArrive) {
  mirror();
  blocker.emplace(on_east);
  on_east.write(6);
  wait_until("west knows of the records", [&] {
    return of_partitions(succeed(in_the_west(), failover("west", {"--dry-run"})), topic, "not_arrived") ==
           std::set<Json>{4};
  });
  sever();
  const Json report = must(failover("west"));
  EXPECT_THAT(of_partitions(report, topic, "not_arrived"), ElementsAre(4));
  EXPECT_THAT(of_partitions(report, topic, "as_of"), Not(testing::Contains(nullptr)));
  EXPECT_EQ(on_west.held(), labels(done + pending));
  EXPECT_FALSE(west.admin().has_open_transaction(topic));
  const Records fresh = on_west.write(2);
  EXPECT_EQ(on_west.unread(group), labels(pending + fresh));
}

TEST_P(Failover, KeepsTheFirstCutWhateverHappensAfterIt) {
  mirror();
  sever();
  const Json first = must(failover("west"));
  const Records left_behind = on_east.write(4);
  on_east.commit_past(group, left_behind);
  const Records fresh = on_west.write(4);
  rejoin();
  const Json second = must(failover("west"));
  for (const char* key : {"source_position", "target_offset"}) {
    EXPECT_EQ(of_partitions(second, topic, key), of_partitions(first, topic, key)) << key;
  }
  EXPECT_EQ(on_west.unread(group), labels(pending + fresh));
  must(reverse("east", {"--stranded", "leave"}));
  on_east.await(done + pending + left_behind + fresh);
}

TEST_P(Failover, LetsNothingLandWhenTheSourceAndTheOldDaemonReturn) {
  mirror();
  sever();
  const Records left_behind = on_east.write(4);
  on_east.commit_past(group, left_behind);
  must(failover("west"));
  const Records fresh = on_west.write(4);
  rejoin();
  await_past_cut();
  let_the_daemon_copy();
  EXPECT_EQ(on_west.held(), labels(done + pending + fresh));
  EXPECT_EQ(on_west.unread(group), labels(pending + fresh));
  EXPECT_EQ(standing(topic), "east>west failed_over");
}

TEST_P(Failover, StopsADaemonThatCanStillReadTheSource) {
  output.create();
  mirror();
  succeed(in_the_west(), failover("west", {"--topic", topic}));
  const Records fresh = on_west.write(4);
  on_east.write(4);
  west.topic(output.name()).await(output.write(2));
  await_past_cut();
  EXPECT_EQ(on_west.held(), labels(done + pending + fresh));
}

TEST_P(Failover, RunTwiceAtOnceUnderTrafficMakesOneCutThatLosesNothing) {
  mirror();
  Traffic traffic(east.bootstrap(), topic, {.partitions = TopicAt::partitions}, std::random_device{}());
  wait_until("the traffic is mirrored", [&] { return on_west.held().size() > 500; });
  Running one(in_the_west(), failover("west"));
  Running other(in_the_west(), failover("west"));
  // One may lose the race for the fence, and say so.
  for (Running* each : {&one, &other}) EXPECT_THAT(each->process().wait(), testing::AnyOf(0, 1)) << each->output();
  must(failover("west"));
  const Labels at_the_cut = on_west.held();
  traffic.finish();
  on_east.write(2);
  must(reverse("east", {"--stranded", "save"}));
  EXPECT_EQ(on_west.held(), at_the_cut);
  EXPECT_EQ(labels(on_west.read() + stranded.read()), labels(on_east.read()));
}

TEST_P(Failover, RewindsAGroupWhoseOutputHasNotArrived) {
  commit_input_ahead_of_output();
  sever();
  EXPECT_EQ(group_in(must(failover("west")), group).at("rereads"), pending.size());
  EXPECT_EQ(on_west.unread(group), labels(pending));
}

TEST_P(Failover, TakesTheNewestPositionsIfAsked) {
  commit_input_ahead_of_output();
  sever();
  must(failover("west", {"--positions", "latest"}));
  EXPECT_THAT(on_west.unread(group), IsEmpty());
}

TEST_P(Failover, NamesAPausedPartitionAndDoesNotRewindGroupsForIt) {
  output.create();
  const Records invoices = output.write(2);
  mirror();
  west.topic(output.name()).await(invoices);
  host.must({"pause", flow, "--topic", output.name()});
  output.write(4);
  on_east.commit_past(group, pending);
  await_fallback_to_west(on_east, group);
  sever();
  const Json report = must(failover("west"));
  EXPECT_THAT(on_west.unread(group), IsEmpty());
  EXPECT_THAT(report.at("warnings").dump(), HasSubstr(output.name()));
}

TEST_P(Failover, NamesAParkedPartitionAndDoesNotRewindGroupsForIt) {
  output.create();
  const Records invoices = output.write(2);
  mirror();
  west.topic(output.name()).await(invoices);
  host.must({"pause", flow, "--topic", output.name()});
  output.write(4);
  east.admin().delete_records_before(output.name(), 0, east.admin().end_offset(output.name()));
  host.must({"resume", flow});
  on_east.commit_past(group, pending);
  await_fallback_to_west(on_east, group);
  sever();
  const Json report = must(failover("west"));
  EXPECT_THAT(on_west.unread(group), IsEmpty());
  EXPECT_THAT(report.at("partitions").dump(), HasSubstr("parked"));
  EXPECT_THAT(report.at("warnings").dump(), HasSubstr(output.name() + "[0]"));
}

TEST_P(Failover, NamesAGroupThatItCannotMoveAndFinishesOnARerun) {
  mirror();
  on_west.await_unread(group, pending);
  {
    const GroupMember early(west.bootstrap(), group, topic);
    on_east.commit_past(group, pending);
    await_fallback_to_west(on_east, group);
    const Json report = fall_short(in_the_west(), failover("west"));
    EXPECT_EQ(group_in(report, group).at("state"), "blocked");
    EXPECT_THAT(report.at("problems").dump(), HasSubstr(group));
  }
  sever();
  const Records fresh = on_west.write(2);
  EXPECT_EQ(on_west.unread(group), labels(pending + fresh));
  must(failover("west"));
  EXPECT_EQ(on_west.unread(group), labels(fresh));
}

TEST_P(Failover, LeavesAloneAGroupThatAlreadyRunsOnTheTarget) {
  mirror();
  on_west.await_unread(group, pending);
  sever();
  GroupMember early(west.bootstrap(), group, topic);
  early.consume(pending.size());
  early.commit();
  EXPECT_EQ(group_in(must(failover("west")), group).at("state"), "already_moved");
  EXPECT_THAT(on_west.unread(group), IsEmpty());
}

TEST_P(Failover, NamesAGroupThatAdvancedOnBothSides) {
  mirror();
  const Records more = on_east.write(4);
  on_west.await_unread(group, pending + more);
  on_west.commit_past(group, pending);
  on_east.commit_past(group, more);
  wait_until("the group has diverged", [&] { return group_in(status(), group).at("state") == "diverged"; });
  EXPECT_EQ(group_in(must_fail({"drill", flow}), group).at("state"), "diverged");
  sever();
  const Json report = must_fail(failover("west"));
  EXPECT_EQ(group_in(report, group).at("state"), "diverged");
  EXPECT_THAT(report.at("problems").dump(), HasSubstr(group));
  EXPECT_EQ(on_west.unread(group), labels(more));

  console().must({"resume", flow, "--group", group});
  must(failover("west", {"--positions", "latest"}));
  EXPECT_THAT(on_west.unread(group), IsEmpty());
}

TEST_P(Failover, CommitsAgainPositionsThatHaveExpiredOnTheTarget) {
  mirror();
  on_west.await_unread(group, pending);
  sever();
  west.admin().delete_group(group);
  must(failover("west"));
  EXPECT_EQ(on_west.unread(group), labels(pending));
}

TEST_P(Failover, GoesAheadWhileTheSourceIsFrozen) {
  flow_keys = "commit_groups = false";
  mirror();
  east.process().freeze();
  // This file has the source's true address, where connections open and nothing answers.
  succeed(east.node() ? survivor : host, failover("west"));
  const Records fresh = on_west.write(4);
  EXPECT_EQ(on_west.unread(group), labels(pending + fresh));

  east.revive();
  const Records left_behind = on_east.write(4);
  await_past_cut();
  must(reverse("east", {"--stranded", "leave"}));
  on_east.await(done + pending + left_behind + fresh);
  EXPECT_EQ(on_west.held(), labels(done + pending + fresh));
}

class IntoKafka : public Regions {
 protected:
  // Checks the way back after clients wrote `early` on west.
  void expect_early_records_to_be_new(const Records& early) {
    sever();
    must(failover("west", {"--positions", "latest"}));
    EXPECT_EQ(on_west.unread(group), labels(early)) << "the group has never seen the early records";
    rejoin();
    must(reverse("east", {"--stranded", "save"}));
    on_east.await(done + pending + early);
    EXPECT_FALSE(stranded.exists());
    must(promote("east"));
    EXPECT_EQ(on_east.unread(group), labels(early));
    must(reverse("west"));
    on_west.await(done + pending + early + on_east.write(2));
  }
};

TEST_F(IntoKafka, ADaemonThatThawsAfterTheFailoverWritesNothing) {
  const TopicAt witness = east.topic(named("stock"));
  witness.create();
  mirror();
  host.daemon().freeze();
  const Records left_behind = on_east.write(4);
  on_east.commit_past(group, left_behind);
  succeed(survivor, failover("west", {"--topic", topic}));
  const Records fresh = on_west.write(4);
  host.daemon().thaw();
  const Records stock = witness.write(2);
  west.topic(witness.name()).await(stock);
  witness.commit_past(group, stock);
  west.topic(witness.name()).await_unread(group, {});
  stop_daemon();
  EXPECT_EQ(on_west.held(), labels(done + pending + fresh));
  EXPECT_EQ(on_west.unread(group), labels(pending + fresh));

  start_daemon();
  must(reverse("east", {"--topic", topic, "--stranded", "save"}));
  EXPECT_EQ(stranded.held(), labels(left_behind));
  on_east.await(done + pending + left_behind + fresh);
}

TEST_F(IntoKafka, TheCutTakesInWhatAKilledDaemonHadNotYetCheckpointed) {
  mirror();
  Traffic traffic(east.bootstrap(), topic, {.partitions = TopicAt::partitions}, std::random_device{}());
  wait_until("the traffic is mirrored", [&] { return on_west.held().size() > 2000; });
  sever();
  traffic.finish();
  on_east.write(2);
  must(failover("west"));
  const Records fresh = on_west.write(4);
  const Records original = on_east.read();
  rejoin();
  must(reverse("east", {"--stranded", "save"}));
  Records mirrored = on_west.read();
  const Labels new_ones = labels(fresh);
  std::erase_if(mirrored, [&](const Record& record) { return std::ranges::contains(new_ones, label(record)); });
  EXPECT_EQ(labels(mirrored + stranded.read()), labels(original));
  wait_until("only the new records are back", [&] { return labels(on_east.read()) == labels(original + fresh); });
}

TEST_F(IntoKafka, TheCutFollowsTheLastMirroredRecordAndNotThoseOfEarlyClients) {
  mirror();
  on_east.commit_past(group, pending);
  await_fallback_to_west(on_east, group);
  sever();
  expect_early_records_to_be_new(on_west.write(4));
}

TEST_F(IntoKafka, EarlyClientsAreCarriedBackEvenIfTheyParkedTheMirror) {
  mirror();
  const Records early = on_west.write(4);
  wait_until("both partitions are parked",
             [&] { return of_partitions(status(), topic, "state") == std::set<Json>{"parked"}; });
  on_east.commit_past(group, pending);
  await_fallback_to_west(on_east, group);
  expect_early_records_to_be_new(early);
}

TEST_F(IntoKafka, NoPositionPassesEarlyClientsWhenMirroredRecordsLandBehindTheirs) {
  mirror();
  // Its fetch is answered while it is frozen, so it sends the records before it can notice the stranger.
  host.daemon().freeze();
  const Records late = on_east.write(4, {{"linger.ms", "100"}});
  const Records early = on_west.write(4);
  host.daemon().thaw();
  wait_until("each partition is parked or has the late records", [&] {
    return of_partitions(status(), topic, "state") == std::set<Json>{"parked"} ||
           on_west.held() == labels(done + pending + early + late);
  });
  stop_daemon();
  const Labels landed = on_west.held();
  fmt::print("{} mirrored records landed behind the early ones\n", landed.size() - (done + pending + early).size());
  on_east.commit_past(group, late);
  let_the_daemon_copy();
  sever();
  must(failover("west", {"--positions", "latest"}));
  EXPECT_THAT(on_west.unread(group), testing::IsSupersetOf(labels(early)));

  rejoin();
  must(reverse("east", {"--stranded", "save"}));
  on_east.await(done + pending + late + early);
  EXPECT_EQ(on_west.held(), landed);
  EXPECT_THAT(landed + (stranded.exists() ? stranded.held() : Labels{}),
              testing::UnorderedElementsAreArray(labels(done + pending + early + late)));
}

TEST_F(IntoKafka, AcceptedRecordsOfOtherWritersStayWhereTheyAreWithAWarning) {
  mirror();
  const Records early = on_west.write(4);
  wait_until("both partitions are parked",
             [&] { return of_partitions(status(), topic, "state") == std::set<Json>{"parked"}; });
  host.must({"resume", flow, "--topic", topic, "--accept"});
  const Records late = on_east.write(4);
  on_west.await(done + pending + early + late);
  on_east.commit_past(group, late);
  await_fallback_to_west(on_east, group);
  sever();
  const auto names_them = testing::AllOf(HasSubstr("other writers"), HasSubstr(topic));
  EXPECT_THAT(must(failover("west")).at("warnings").dump(), names_them);
  const Records fresh = on_west.write(2);
  EXPECT_EQ(on_west.unread(group), labels(fresh));
  rejoin();
  EXPECT_THAT(must(reverse("east")).at("warnings").dump(), names_them);
  on_east.await(done + pending + late + fresh);
  EXPECT_EQ(on_west.held(), labels(done + pending + early + late + fresh));
}

class IntoLocal : public Regions {
 protected:
  IntoLocal() : Regions(Layout::kafka_to_local) {}
};

TEST_F(IntoLocal, AFailoverReusesNoOffsetThatTheSourceGaveOut) {
  mirror();
  EXPECT_THROW(on_west.write(2), Failure) << "it is still a mirror";
  sever();
  on_east.write(1000);
  must(failover("west"));
  must(failover("west"));
  start_daemon();
  const Records fresh = on_west.write(2);
  EXPECT_EQ(labels(GroupMember(west.bootstrap(), group, topic).consume(6)), labels(pending + fresh));

  // Spark keeps the source's offsets, and would go on from the last that it saw there.
  const std::int64_t checkpoint = east.admin().end_offset(topic, 1);
  EXPECT_GE(on_west.read().back().offset, checkpoint);
  EXPECT_LE(on_west.read().back().offset, checkpoint + 100'000) << "the margin is added once";
}

TEST_F(IntoLocal, APromotionGoesOnAtTheSourcesNextOffset) {
  mirror();
  must(promote("west"));
  on_west.write(2);
  EXPECT_EQ(on_west.read().back().offset, east.admin().end_offset(topic, 1));
}

TEST_F(IntoLocal, AFailoverNeedsNoDaemon) {
  flow_keys = "commit_groups = false";
  mirror();
  sever();
  host.daemon().kill();
  must(failover("west"));
  start_daemon();
  const Records fresh = on_west.write(2);
  EXPECT_EQ(on_west.unread(group), labels(pending + fresh));
}

class FromTheEdge : public Regions {
 protected:
  FromTheEdge() : Regions(Layout::local_to_kafka) {}
};

TEST_F(FromTheEdge, AFailoverNeedsOnlyTheFileOfASiteThatIsGone) {
  flow_keys = "commit_groups = false";
  mirror();
  east.process().kill();
  standalone.configure(read_file(host.config_file()));
  succeed(standalone, failover("west"));
  const Records fresh = on_west.write(4);
  EXPECT_EQ(on_west.unread(group), labels(pending + fresh));

  east.revive();
  must(reverse("local"));
  on_east.await(done + pending + fresh);
  EXPECT_THROW(on_east.write(2), Failure) << "it is now the mirror";
}

}  // namespace
}  // namespace antipode::harness
