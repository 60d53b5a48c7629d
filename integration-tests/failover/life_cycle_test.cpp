// The whole way there and back, on every layout.
#include <fmt/format.h>

#include <thread>

#include "integration-tests/failover/regions.h"

namespace antipode::harness {
namespace {

class LifeCycle : public EveryLayout {};
ON_EVERY_LAYOUT(LifeCycle);

TEST_P(LifeCycle, FailsOverAndBackWithNothingLostOrRepeated) {
  mirror();
  sever();
  const Records left_behind = on_east.write(4);
  EXPECT_EQ(must(failover("west")).at("changed"), true);
  EXPECT_EQ(standing(topic), "east>west failed_over");
  EXPECT_EQ(on_west.unread(group), labels(pending));

  const Records read_on_west = on_west.write(4);
  const Records unread = on_west.write(6);
  on_west.commit_past(group, read_on_west);
  rejoin();
  must(reverse("east", {"--stranded", "save"}));
  EXPECT_EQ(standing(topic), "west>east mirroring");
  EXPECT_EQ(stranded.held(), labels(left_behind));
  on_east.await(done + pending + left_behind + read_on_west + unread);
  on_east.await_unread(group, unread);

  must(promote("east"));
  EXPECT_EQ(standing(topic), "west>east promoted");
  const Records home_again = on_east.write(4);
  EXPECT_EQ(on_east.unread(group), labels(unread + home_again));
  must(reverse("west"));
  EXPECT_EQ(standing(topic), "east>west mirroring");
  on_west.await(done + pending + read_on_west + unread + home_again);
  on_east.commit_past(group, unread);
  on_west.await_unread(group, home_again);
  await_healthy();

  const Labels kept = labels(left_behind);
  const auto is_stranded = [&](const Record& record) { return std::ranges::contains(kept, label(record)); };
  EXPECT_EQ(
      describe(compare(read_history(east.bootstrap(), topic), read_history(west.bootstrap(), topic), is_stranded)), "");
}

class RoundTrips : public EveryLayout {};
ON_EVERY_LAYOUT(RoundTrips);

TEST_P(RoundTrips, TranslateGroupsThatStandInAnyEarlierStretch) {
  mirror();
  std::vector<Records> stretches{done, pending};
  const auto from = [&](std::size_t first) {
    Records records;
    for (std::size_t at = first; at < stretches.size(); ++at) records.append_range(stretches[at]);
    return records;
  };
  const auto reader = [&](std::size_t stretch) { return named(fmt::format("after-{}", stretch)); };
  for (int move = 0; move < 5; ++move) {
    SCOPED_TRACE(fmt::format("move {}", move));
    const bool westwards = move % 2 == 0;
    const TopicAt& leaving = westwards ? on_east : on_west;
    const TopicAt& reached = westwards ? on_west : on_east;
    // The last group is new. The others last ran on one side or the other, some moves ago.
    stretches.push_back(leaving.write(4));
    leaving.commit_past(reader(stretches.size() - 2), stretches[stretches.size() - 2]);
    leaving.commit_past(named(fmt::format("rewound-{}", move)), done);
    must(promote(westwards ? "west" : "east"));
    EXPECT_EQ(reached.held(), labels(from(0)));
    for (std::size_t stretch = 1; stretch + 1 < stretches.size(); ++stretch) {
      EXPECT_EQ(reached.unread(reader(stretch)), labels(from(stretch + 1))) << reader(stretch);
    }
    EXPECT_EQ(reached.unread(named(fmt::format("rewound-{}", move))), labels(from(1)));
    must(reverse(westwards ? "east" : "west"));
  }
}

TEST_P(RoundTrips, MoveOneTopicAtATimeWithTheFlowRunningBothWays) {
  const TopicAt staying = east.topic(named("stock"));
  const TopicAt its_mirror = west.topic(staying.name());
  staying.create();
  const Records stock = staying.write(4);
  staying.commit_past(group, stock);
  mirror();
  must(promote("west", {"--topic", topic}));
  EXPECT_EQ(standing(topic), "east>west promoted");
  EXPECT_EQ(standing(staying.name()), "east>west mirroring");
  must(reverse("east", {"--topic", topic}));
  EXPECT_EQ(standing(topic), "west>east mirroring");
  EXPECT_EQ(standing(staying.name()), "east>west mirroring");

  // One group reads both topics, each on the side where it is written.
  const Records orders = on_west.write(4);
  const Records more_stock = staying.write(4);
  on_west.commit_past(group, pending);
  staying.commit_past(group, more_stock);
  on_east.await(done + pending + orders);
  its_mirror.await(stock + more_stock);
  on_east.await_unread(group, orders);
  its_mirror.await_unread(group, {});
  await_healthy();

  // Without --topic, it takes whatever has yet to move.
  must(promote("west"));
  must(reverse("east"));
  staying.await(stock + more_stock + its_mirror.write(4));
  on_east.await(done + pending + orders + on_west.write(4));
}

TEST_P(RoundTrips, OfARenamedFlowReturnToTheFirstName) {
  flow_keys = R"(rename = "{source}.{topic}")";
  const TopicAt renamed = west.topic("east." + topic);
  seed();
  renamed.await(done + pending);
  must(promote("west", {"--topic", renamed.name()}));
  EXPECT_EQ(renamed.unread(group), labels(pending));
  const Records left_behind = on_east.write(2);
  const Records fresh = renamed.write(4);
  renamed.commit_past(group, pending);

  const Json report = must(reverse("east", {"--topic", topic, "--stranded", "save"}));
  EXPECT_EQ(west.topic(report.at("stranded").at(0).at("saved_to")).held(), labels(left_behind));
  on_east.await(done + pending + left_behind + fresh);
  must(promote("east"));
  EXPECT_EQ(on_east.unread(group), labels(fresh));
  must(reverse("west"));
  renamed.await(done + pending + fresh + on_east.write(4));
  EXPECT_FALSE(on_west.exists());
  for (const auto& [name, partitions] : east.admin().topics()) EXPECT_THAT(name, Not(HasSubstr("east." + topic)));
}

TEST_P(RoundTrips, WithoutCommitGroupsMoveGroupsOnlyWhenTheSidesChange) {
  flow_keys = "commit_groups = false";
  mirror();
  sever();
  EXPECT_THAT(on_west.positions(group), IsEmpty());
  must(failover("west"));
  EXPECT_EQ(on_west.unread(group), labels(pending));

  const Records fresh = on_west.write(4);
  on_west.commit_past(group, pending);
  const Positions before = on_east.positions(group);
  rejoin();
  must(reverse("east"));
  await_fallback(host, flow, "east", on_west, group);
  EXPECT_EQ(on_east.positions(group), before);
  must(promote("east"));
  EXPECT_EQ(on_east.unread(group), labels(fresh));
}

TEST_P(RoundTrips, GiveTheSourceItsOwnLogAppendTimeBack) {
  mirror({{"message.timestamp.type", "LogAppendTime"}});
  must(promote("west"));
  const Records fresh = on_west.write(4);
  must(reverse("east"));
  on_east.await(done + pending + fresh);
  const auto differences = [&] {
    return describe(compare(read_history(east.bootstrap(), topic), read_history(west.bootstrap(), topic)));
  };
  EXPECT_EQ(differences(), "") << "records that come back keep their time";

  must(promote("east"));
  EXPECT_EQ(on_east.config().at("message.timestamp.type"), "LogAppendTime");
  must(reverse("west"));
  const std::int64_t before = now_ms();
  const Records old = distinct_records(2, {.partitions = 2, .timestamp_ms = before - hour_ms});
  Producer(east.bootstrap()).write(topic, old);
  on_west.await(done + pending + fresh + old);
  EXPECT_GE(on_east.read().back().timestamp_ms, before);
  EXPECT_EQ(differences(), "");
}

class Reruns : public EveryLayout {};
ON_EVERY_LAYOUT(Reruns);

TEST_P(Reruns, FinishEachCommandThatWasKilledAtAnyMoment) {
  flow_keys = "commit_groups = false";
  mirror();
  sever();
  const Records left_behind = on_east.write(4);
  kill_until_it_finishes(console(), failover("west"));
  EXPECT_EQ(on_west.unread(group), labels(pending));

  const Records fresh = on_west.write(4);
  on_west.commit_past(group, pending);
  rejoin();
  kill_until_it_finishes(console(), reverse("east", {"--stranded", "save"}));
  EXPECT_EQ(stranded.held(), labels(left_behind));
  on_east.await(done + pending + left_behind + fresh);

  kill_until_it_finishes(console(), promote("east"));
  EXPECT_EQ(on_east.unread(group), labels(fresh));
  const Records home_again = on_east.write(4);
  kill_until_it_finishes(console(), reverse("west"));
  on_west.await(done + pending + fresh + home_again);
  EXPECT_EQ(on_east.held(), labels(done + pending + left_behind + fresh + home_again));
  await_healthy();
}

TEST_P(Reruns, SaveEachOfManyStrandedRecordsOnce) {
  mirror();
  must(promote("west"));
  const Records left_behind = distinct_records(20'000, {.partitions = TopicAt::partitions, .value_bytes = 500});
  Producer(east.bootstrap(), {{"batch.num.messages", "100"}}).write(topic, left_behind);
  kill_until_it_finishes(console(), reverse("east", {"--stranded", "save"}));
  const Labels saved = stranded.held();
  EXPECT_EQ(saved.size(), left_behind.size());
  EXPECT_TRUE(saved == labels(left_behind));
}

TEST_P(Reruns, LetAFailoverFinishAPromotionThatWasKilled) {
  flow_keys = "commit_groups = false";
  mirror();
  std::vector<std::pair<TopicAt, Records>> others;
  for (int number = 0; number < 8; ++number) {
    const TopicAt other = east.topic(named(fmt::format("stock-{}", number)));
    other.create();
    other.commit_past(group, other.write(2));
    others.emplace_back(west.topic(other.name()), other.write(2));
  }
  let_the_daemon_copy();
  // Each topic gets as far as its own kill lets it.
  for (Duration delay = 100ms; const auto& [other, unread] : others) {
    const Running promoting(host, promote("west", {"--topic", other.name()}));
    std::this_thread::sleep_for(std::exchange(delay, delay + delay / 3));
  }
  sever();
  must(failover("west", {"--positions", "latest"}));
  for (const auto& [other, unread] : others) {
    const Records fresh = other.write(2);
    EXPECT_EQ(other.unread(group), labels(unread + fresh)) << other.name();
  }
}

TEST_P(Reruns, DoNothingIfWhatTheyAskForIsAlreadySo) {
  const auto expect_nothing_done = [&](const Arguments& command) {
    const std::string before = all_that_shows();
    EXPECT_EQ(must(command).at("changed"), false) << command[0] << " --to " << command[3];
    EXPECT_EQ(all_that_shows(), before) << command[0] << " --to " << command[3];
  };
  mirror();
  on_west.await_unread(group, pending);
  for (const Arguments& command : {reverse("west"), promote("east"), failover("east")}) expect_nothing_done(command);

  must(promote("west"));
  const Records fresh = on_west.write(4);
  on_west.commit_past(group, pending);
  for (const Arguments& command : {promote("west"), failover("west")}) expect_nothing_done(command);

  must(reverse("east"));
  let_the_daemon_copy();
  on_east.await_unread(group, fresh);
  for (const Arguments& command : {reverse("east"), promote("west"), failover("west")}) expect_nothing_done(command);
  on_east.await(done + pending + fresh + on_west.write(2));
}

class Consent : public EveryLayout {
 protected:
  // Gives `hold_back` each command without its --yes, at a moment when it has work to do.
  void expect_no_change_from(const std::function<void(const Arguments&)>& hold_back) {
    flow_keys = "commit_groups = false";
    mirror();
    const auto expect_no_change = [&](Arguments command) {
      std::erase(command, "--yes");
      const std::string before = all_that_shows();
      hold_back(command);
      EXPECT_EQ(all_that_shows(), before) << command[0];
    };
    expect_no_change(failover("west"));
    expect_no_change(promote("west"));
    pending.append_range(on_east.write(2));
    on_west.await(done + pending);
    must(promote("west"));
    on_east.write(2);
    on_west.write(2);
    expect_no_change(reverse("east", {"--stranded", "save"}));
  }
};
ON_EVERY_LAYOUT(Consent);

TEST_P(Consent, ADryRunChangesNothing) {
  expect_no_change_from([&](const Arguments& command) {
    const Json report = must(command + Arguments{"--dry-run"});
    EXPECT_EQ(report.at("dry_run"), true);
    EXPECT_EQ(report.at("changed"), true) << "it says what a real run would do";
  });
}

TEST_P(Consent, WithoutATerminalNothingHappensUnlessYesIsGiven) {
  expect_no_change_from([&](const Arguments& command) {
    const Finished refused = console().run(command);
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(refused.err, HasSubstr("--yes"));
  });
}

TEST_P(Consent, AMistakenCommandNamesTheMistakeAndChangesNothing) {
  mirror();
  on_west.await_unread(group, pending);
  const std::string before = all_that_shows();
  const std::vector<std::pair<Arguments, std::string>> mistakes{
      {failover("north"), "north"},
      {failover("west", {"--topic", topic, "--topic", "odrers"}), "odrers"},
      {failover("west", {"--positions", "newest"}), "newest"},
      {promote("west", {"--idle", "10"}), "--idle"},
      {reverse("east", {"--stranded", "delete"}), "delete"},
      {reverse("east"), "promote"},  // East is still the side that is written.
  };
  for (const auto& [command, hint] : mistakes) {
    const Finished refused = console().run(command);
    EXPECT_THAT(refused.status, testing::AnyOf(1, 2)) << hint;
    EXPECT_THAT(refused.out + refused.err, HasSubstr(hint));
  }
  EXPECT_EQ(all_that_shows(), before);
  on_west.await(done + pending + on_east.write(2));
}

}  // namespace
}  // namespace antipode::harness
