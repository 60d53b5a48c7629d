#include "integration-tests/failover/regions.h"

namespace antipode::harness {
namespace {

class Reverse : public EveryLayout {
 protected:
  // Ends with east back, `left_behind` there, and `fresh` on west.
  void fail_over_leaving(int count) {
    mirror();
    sever();
    left_behind = on_east.write(count);
    must(failover("west"));
    fresh = on_west.write(10);
    rejoin();
  }

  Records left_behind;
  Records fresh;
};
ON_EVERY_LAYOUT(Reverse);

TEST_P(Reverse, SendsBackOnlyWhatIsNewAndTranslatesGroupsAcrossTheCut) {
  fail_over_leaving(0);
  const Records first(fresh.begin(), fresh.begin() + 4);
  const Records rest(fresh.begin() + 4, fresh.end());
  on_west.commit_past(named("before"), done);
  on_west.commit_past(named("at"), pending);
  on_west.commit_past(named("after"), first);
  on_west.commit_past(named("end"), fresh);
  EXPECT_THAT(must(reverse("east")).at("stranded"), IsEmpty());
  on_east.await(done + pending + fresh);
  on_east.await_unread(named("before"), pending + fresh);
  on_east.await_unread(named("at"), fresh);
  on_east.await_unread(named("after"), rest);
  on_east.await_unread(named("end"), {});
  EXPECT_EQ(on_west.held(), labels(done + pending + fresh));
  EXPECT_FALSE(stranded.exists());
  await_healthy();
}

TEST_P(Reverse, NeedsAChoiceForStrandedRecordsAndChangesNothingWithoutIt) {
  fail_over_leaving(4);
  const std::string before = all_that_shows();
  const Finished refused = console().run(reverse("east"));
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.out + refused.err, testing::AllOf(HasSubstr("--stranded"), HasSubstr(topic)));
  EXPECT_EQ(all_that_shows(), before);
}

TEST_P(Reverse, SavesCommittedStrandedRecordsWholeAndApart) {
  mirror();
  sever();
  Producer(east.bootstrap()).write(topic, awkward_records(TopicAt::partitions));
  OpenTransaction(on_east).abort();
  OpenTransaction(on_east).commit();
  wait_until("the markers are written", [&] { return !east.admin().has_open_transaction(topic); });
  const History before = read_history(east.bootstrap(), topic);
  must(failover("west"));
  fresh = on_west.write(4);
  rejoin();

  const Json report = must(reverse("east", {"--stranded", "save"}));
  const Labels arrived = labels(done + pending);
  const auto has_arrived = [&](const Record& record) { return std::ranges::contains(arrived, label(record)); };
  EXPECT_EQ(describe(compare(before, read_history(west.bootstrap(), stranded.name()), has_arrived)), "");
  EXPECT_EQ(report.at("stranded").size(), TopicAt::partitions);
  for (const Json& each : report.at("stranded")) {
    EXPECT_EQ(each.at("saved_to"), stranded.name());
    EXPECT_EQ(each.at("records"), (before.committed.size() - arrived.size()) / TopicAt::partitions);
  }
  on_east.await((default_transport() == Transport::librdkafka ? before.committed : before.uncommitted) + fresh);
  let_the_daemon_copy();
  EXPECT_EQ(on_west.held(), labels(done + pending + fresh));
  EXPECT_FALSE(east.topic(stranded.name()).exists()) << "its name matches the flow, but its records came from east";
}

TEST_P(Reverse, SavesStrandedRecordsWhereRetentionAndCompactionSpareThem) {
  flow_keys = R"(topic_config = { "retention.ms" = 3600000, "cleanup.policy" = "compact,delete" })";
  fail_over_leaving(4);
  must(reverse("east", {"--stranded", "save"}));
  EXPECT_EQ(stranded.config().at("cleanup.policy"), "delete");
  EXPECT_EQ(stranded.config().at("retention.ms"), "-1");
}

TEST_P(Reverse, LeavesStrandedRecordsWhereTheyAreAndNeverMirrorsThem) {
  fail_over_leaving(4);
  on_west.commit_past(group, pending);
  EXPECT_EQ(must(reverse("east", {"--stranded", "leave"})).at("stranded").at(0).at("saved_to"), nullptr);
  must(promote("east"));
  EXPECT_EQ(on_east.held(), labels(done + pending + left_behind + fresh));
  EXPECT_EQ(on_east.unread(group), labels(fresh));
  must(reverse("west"));
  on_west.await(done + pending + fresh + on_east.write(2));
  EXPECT_FALSE(stranded.exists());
}

TEST_P(Reverse, WaitsOutATransactionThatIsStillOpenOnTheOldSource) {
  fail_over_leaving(0);
  OpenTransaction transaction(on_east);
  EXPECT_EQ(console().run({"reverse", flow, "--to", "east", "--yes", "--stranded", "save", "--timeout", "1s"}).status,
            1);
  transaction.commit();
  must(reverse("east", {"--stranded", "save"}));
  EXPECT_EQ(stranded.held(), labels(transaction.records));
  on_east.await(done + pending + transaction.records + fresh);
}

TEST_P(Reverse, TakesOverAGroupThatRanOnPastTheCut) {
  fail_over_leaving(4);
  on_east.commit_past(group, left_behind);
  on_west.commit_past(group, fresh);
  must(reverse("east", {"--stranded", "leave"}));
  on_east.await(done + pending + left_behind + fresh);
  on_east.await_unread(group, {});
  await_healthy();
}

TEST_P(Reverse, CarriesMatchingTopicsAndPartitionsCreatedSinceTheCut) {
  const TopicAt older = west.topic(named("older"));
  const TopicAt newer = west.topic(named("newer"));
  const TopicAt unrelated = west.topic("unrelated-" + flow);
  older.create();
  older.write(2);
  fail_over_leaving(0);
  newer.create();
  unrelated.create();
  const Records news = newer.write(4);
  west.admin().grow_topic(topic, 3);
  const Records third{distinct_records(3, {.partitions = 3}).back()};
  Producer(west.bootstrap()).write(topic, third);

  must(reverse("east"));
  east.topic(newer.name()).await(news);
  on_east.await(done + pending + fresh + third);
  const TopicAt newest = west.topic(named("newest"));
  newest.create();
  east.topic(newest.name()).await(newest.write(2));
  EXPECT_FALSE(east.topic(older.name()).exists());
  EXPECT_FALSE(east.topic(unrelated.name()).exists());

  must(promote("east"));
  must(reverse("west"));
  newer.await(news + east.topic(newer.name()).write(2));
}

TEST_P(Reverse, NeverBringsTheTargetsOverridesToTheSource) {
  flow_keys = R"(topic_config = { "retention.ms" = 3600000 })";
  mirror({{"retention.ms", "864000000"}});
  must(promote("west"));
  must(reverse("east"));
  on_east.await(done + pending + on_west.write(2));
  west.admin().set_topic_config(topic, {{"max.message.bytes", "2000000"}});
  wait_until("other settings follow", [&] { return on_east.config().at("max.message.bytes") == "2000000"; });
  EXPECT_EQ(on_east.config().at("retention.ms"), "864000000");
  must(promote("east"));
  must(reverse("west"));
  let_the_daemon_copy();
  EXPECT_EQ(on_east.config().at("retention.ms"), "864000000");
  EXPECT_EQ(on_west.config().at("retention.ms"), "3600000");
}

TEST_P(Reverse, NeverBringsAnOverrideThatTheFileHasDroppedSinceTheCut) {
  flow_keys = R"(topic_config = { "retention.ms" = 3600000 })";
  mirror({{"retention.ms", "864000000"}});
  must(promote("west"));
  flow_keys.clear();
  start_daemon();
  must(reverse("east"));
  west.admin().set_topic_config(topic, {{"max.message.bytes", "2000000"}});
  wait_until("other settings follow", [&] { return on_east.config().at("max.message.bytes") == "2000000"; });
  EXPECT_EQ(on_west.config().at("retention.ms"), "3600000");
  EXPECT_EQ(on_east.config().at("retention.ms"), "864000000");
}

TEST_P(Reverse, ChangesNothingWhileTheOldSourceIsStillAway) {
  mirror();
  sever();
  must(failover("west"));
  const std::string before = all_that_shows();
  EXPECT_EQ(console().run({"reverse", flow, "--to", "east", "--yes", "--timeout", "1s"}).status, 1);
  EXPECT_EQ(all_that_shows(), before);
}

TEST_P(Reverse, MakesPauseAndTranslateActInTheNewDirection) {
  fail_over_leaving(4);
  must(reverse("east", {"--stranded", "leave"}));
  on_east.await(done + pending + left_behind + fresh);
  const std::string last_on_west = std::to_string(on_west.read().back().offset);
  const Json answer{{"topic", topic}, {"partition", 1}, {"offset", on_east.read().back().offset}, {"exact", true}};
  wait_until("the last record translates", [&] {
    return host.json({"translate", flow, "--topic", topic, "--partition", "1", "--offset", last_on_west}) == answer;
  });
  host.must({"pause", flow});
  const Records waiting = on_west.write(2);
  let_the_daemon_copy();
  EXPECT_EQ(on_east.held(), labels(done + pending + left_behind + fresh));
  host.must({"resume", flow});
  on_east.await(done + pending + left_behind + fresh + waiting);
}

TEST_P(Reverse, LetsAReaderThatStayedOnTheOldSourceMoveLater) {
  mirror();
  must(promote("west"));
  must(reverse("east"));
  const Records read_on_east = on_west.write(4);
  const Records unread = on_west.write(4);
  on_east.await(done + pending + read_on_east + unread);
  on_east.commit_past(group, read_on_east);
  host.must({"translate", flow, "--group", group, "--reverse", "--commit"});
  EXPECT_EQ(on_west.unread(group), labels(unread));
}

class WayBack : public Regions {};

TEST_F(WayBack, HasAllItNeedsOnTheOldSourceSoThatTheOtherSideCanDieToo) {
  flow_keys = "commit_groups = false";
  mirror();
  must(promote("west"));
  const Records fresh = on_west.write(4);
  on_west.commit_past(named("rewound"), done);
  on_west.commit_past(group, fresh);
  must(reverse("east"));
  Antipode in_the_east;
  in_the_east.configure(config_text({{"east", east.bootstrap()}, {"west", nobody.address()}},
                                    {{.name = flow, .topics = {topic}, .extra = flow_keys}}));
  for (const std::string& reader : {group, named("rewound")})
    await_fallback(in_the_east, flow, "east", on_west, reader);
  on_east.await(done + pending + fresh);
  host.daemon().kill();
  std::filesystem::remove_all(in_the_east.data_dir());
  const Records left_behind = on_west.write(2);

  succeed(in_the_east, failover("east"));
  const Records home_again = on_east.write(4);
  EXPECT_EQ(on_east.unread(group), labels(home_again));
  EXPECT_EQ(on_east.unread(named("rewound")), labels(pending + fresh + home_again));
  start_daemon();
  must(reverse("west", {"--stranded", "save"}));
  EXPECT_EQ(east.topic(stranded.name()).held(), labels(left_behind));
  on_west.await(done + pending + fresh + left_behind + home_again);
}

TEST_F(WayBack, IsObeyedByADaemonThatSleptThroughAWholeRoundTrip) {
  mirror();
  host.daemon().freeze();
  Antipode other;
  other.configure(read_file(host.config_file()));
  succeed(other, failover("west"));
  const Records fresh = on_west.write(4);
  for (const Arguments& command : {reverse("east"), promote("east"), reverse("west")}) succeed(other, command);
  const Records home_again = on_east.write(4);
  host.daemon().thaw();
  on_west.await(done + pending + fresh + home_again);
  await_healthy();
  EXPECT_EQ(on_east.held(), labels(done + pending + fresh + home_again));
}

TEST_F(WayBack, IsKnownToAMachineThatReachesOnlyTheOldTarget) {
  mirror();
  must(promote("west"));
  must(reverse("east"));
  on_east.await(done + pending + on_west.write(4));
  on_west.commit_past(group, pending);
  sever();
  EXPECT_EQ(must(failover("west")).at("changed"), false);
  EXPECT_EQ(on_west.unread(group).size(), 4);
}

// As after a power cut, with the last writes not yet on disk.
class LostTail : public Regions {
 protected:
  void fail_over_and_bring_back_a_shorter_source() {
    mirror();
    std::map<Path, std::uintmax_t> surviving;
    for (int partition = 0; partition < TopicAt::partitions; ++partition) {
      const Path segment = east.kafka()->partition_folder(topic, partition) / "00000000000000000000.log";
      surviving[segment] = std::filesystem::file_size(segment);
    }
    tail = on_east.write(6);
    on_west.await(done + pending + tail);
    east.process().kill();
    must(failover("west"));
    fresh = on_west.write(4);
    on_west.commit_past(group, pending);
    for (const auto& [segment, size] : surviving) std::filesystem::resize_file(segment, size);
    east.revive();
    on_east.drop_filler();
    on_east.await(done + pending);
  }

  Records tail;
  Records fresh;
};

TEST_F(LostTail, IsRestoredFromTheMirror) {
  fail_over_and_bring_back_a_shorter_source();
  must(reverse("east"));
  on_east.await(done + pending + tail + fresh);
  on_east.await_unread(group, tail + fresh);
}

TEST_F(LostTail, DoesNotHideRecordsThatReusedItsOffsets) {
  fail_over_and_bring_back_a_shorter_source();
  const Records strays = on_east.write(10);
  must(reverse("east", {"--stranded", "save"}));
  EXPECT_EQ(stranded.held(), labels(strays));
  on_east.await(done + pending + strays + tail + fresh);
  on_east.await_unread(group, tail + fresh);
}

}  // namespace
}  // namespace antipode::harness
