#include <gmock/gmock.h>

#include "mirror/group_plan.h"
#include "mirror/lag_clock.h"
#include "mirror/status.h"
#include "mirror/topic_plan.h"
#include "mirror/topic_settings.h"

// The decisions that need no I/O: about topics, their settings, groups and health.
namespace antipode::mirror {
namespace {

using cluster::Settings;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Step = TopicPlan::Step;
using State = offsets::GroupRecord::State;

constexpr Uuid source_id{{1}};
constexpr Uuid mirror_id{{2}};
constexpr Uuid other_id{{3}};
constexpr PartitionId on_source{source_id, 0};
constexpr PartitionId on_mirror{mirror_id, 0};

config::NameRule rule(std::string text) { return config::NameRule::parse(std::move(text)).value(); }

config::Flow everything() {
  return {.name = "dr",
          .source = {.name = "east"},
          .target = {.name = "west"},
          .topics = {.include = {rule(".*")}},
          .groups = {.include = {rule(".*")}}};
}

class PlanningTopics : public ::testing::Test {
 protected:
  TopicPlan plan() { return plan_topics(flow, state, source, target, origins).at("orders"); }
  void link() {
    records[source_id] = plan().record;
    records[source_id].target_id = mirror_id;
    target.topics["orders"] = {mirror_id, {{}}};
  }

  config::Flow flow = everything();
  offsets::FlowState state;
  offsets::Topics& records = state.topics;
  cluster::Metadata source{.cluster_id = "E", .topics = {{"orders", {source_id, {{}}}}}};
  cluster::Metadata target{.cluster_id = "W"};
  Origins origins;
};

TEST_F(PlanningTopics, ATopicIsAnnouncedBeforeItIsCreatedOrAdopted) {
  EXPECT_EQ(plan().step, Step::announce);
  records[source_id] = plan().record;
  EXPECT_EQ(plan().step, Step::create);
  target.topics["orders"] = {mirror_id, {{}}};
  EXPECT_EQ(plan().step, Step::adopt);
  flow.rename = "{source}.{topic}";
  EXPECT_EQ(plan().step, Step::announce);
  source.topics.clear();
  EXPECT_EQ(plan().step, Step::withdraw);
}

TEST_F(PlanningTopics, AMirrorGrowsWithItsSourceAndKeepsItsName) {
  link();
  source.topics["orders"].partitions.resize(3);
  flow.rename = "{source}.{topic}";
  EXPECT_EQ(plan().step, Step::copy);
  EXPECT_EQ(plan().record.partitions, 3);
  EXPECT_EQ(plan().record.target_name, "orders");
}

TEST_F(PlanningTopics, EitherSideMayBeDeletedOrCreatedAgain) {
  link();
  target.topics["orders"].id = other_id;
  EXPECT_EQ(plan().step, Step::target_recreated);
  target.topics.clear();
  EXPECT_EQ(plan().step, Step::target_gone);
  source.topics["orders"].id = other_id;
  EXPECT_EQ(plan().step, Step::source_recreated);
  source.topics.clear();
  EXPECT_EQ(plan().step, Step::source_gone);
}

TEST_F(PlanningTopics, RecordsNeverGoBackToAClusterThatTheyCameThrough) {
  flow.topics.include = {rule("orders")};
  records[source_id] = plan().record;
  origins.mirrors.emplace("orders", offsets::TopicRecord{.origins = {"W", "N"}});
  EXPECT_EQ(plan().step, Step::withdraw);
  EXPECT_THAT(plan().reason, HasSubstr("would loop"));

  origins.mirrors.begin()->second.target_id = other_id;  // Of an earlier topic of this name.
  EXPECT_EQ(plan().step, Step::create);
}

TEST_F(PlanningTopics, AMirrorIsForwardedOnlyByNameOrByChoice) {
  origins.mirrors.emplace("orders", offsets::TopicRecord{.target_id = source_id, .origins = {"N"}});
  EXPECT_EQ(plan().step, Step::leave);
  flow.forward_mirrors = true;
  EXPECT_EQ(plan().step, Step::announce);
  flow.forward_mirrors = false;
  flow.topics.include = {rule("orders")};
  EXPECT_EQ(plan().step, Step::announce);
  EXPECT_THAT(plan().record.origins, ElementsAre("N", "E"));
}

TEST_F(PlanningTopics, NamesRevealALoopOnlyWhereJournalsCannotBeRead) {
  flow.rename = "{source}.{topic}";
  source.topics["west.orders"] = {other_id, {{}}};
  EXPECT_TRUE(plan_topics(flow, state, source, target, {}).at("west.orders").mirrored());
  EXPECT_FALSE(plan_topics(flow, state, source, target, {.complete = false}).at("west.orders").mirrored());
}

TEST_F(PlanningTopics, AnEntryThatMatchesNothingIsReported) {
  flow.topics.include = {rule("ord.*"), rule("ordres")};
  EXPECT_THAT(unmatched_entries(flow, source), ElementsAre(HasSubstr("'ordres'")));
}

TEST(TopicSettings, FollowTheSourceExceptWhereOverriddenExcludedOrUnsafe) {
  config::Flow flow = everything();
  flow.topic_config = {{"retention.ms", "5"}};
  flow.exclude_topic_config = {rule("retention\\..*"), rule("unclean.*")};
  const Settings source{{"cleanup.policy", "compact"}, {"retention.ms", "1"},
                        {"retention.bytes", "2"},      {"segment.bytes", "100"},
                        {"min.insync.replicas", "3"},  {"message.timestamp.type", "LogAppendTime"}};
  const Settings expected{{"cleanup.policy", "compact"},
                          {"compression.type", "producer"},
                          {"message.timestamp.after.max.ms", "9223372036854775807"},
                          {"message.timestamp.type", "CreateTime"},
                          {"retention.ms", "5"},
                          {"segment.bytes", "1048576"},
                          {"unclean.leader.election.enable", "false"}};
  EXPECT_EQ(wanted_settings(flow, source, {{"message.timestamp.after.max.ms", "1"}}), expected);
}

TEST(TopicSettings, ChangeOnlyWhatDiffersAndTakeBackDroppedOverrides) {
  const cluster::SettingChanges expected{{"differs", "2"}, {"dropped", std::nullopt}};
  EXPECT_EQ(setting_changes(everything(), {{"list", "a, b"}, {"differs", "2"}},
                            {{"list", "a,b"}, {"differs", "1"}, {"theirs", "1"}}, {"dropped", "list"}),
            expected);
}

TEST(TopicSettings, GiveTheReplicasLimitsAndTombstoneLife) {
  const cluster::TopicInfo being_moved{.partitions = {{.replicas = 5}, {.replicas = 3}}};
  EXPECT_EQ(new_mirror(everything(), being_moved, 9, {}).replication_factor, 3);
  EXPECT_EQ(new_mirror(everything(), being_moved, 2, {}).replication_factor, 2);
  EXPECT_EQ(limits_of({{"max.message.bytes", "900"}, {"segment.bytes", "800"}}).max_batch_bytes, 800);
  EXPECT_EQ(tombstone_life_ms({{"cleanup.policy", "compact,delete"}, {"delete.retention.ms", "7"}}), 7);
  EXPECT_FALSE(tombstone_life_ms({{"cleanup.policy", "delete"}, {"delete.retention.ms", "7"}}));
}

// Source offsets 0-99 are at 1-100 on the target.
offsets::FlowState hundred_copied() {
  offsets::FlowState state;
  state.topics[source_id] = {.name = "orders", .target_name = "orders", .target_id = mirror_id, .partitions = 1};
  offsets::Progress& progress = state.progress[on_source];
  progress.checkpoint.target_topic = mirror_id;
  progress.begin({.marker = {0}}, {});
  progress.land(100, {1});
  return state;
}

class PlanningGroups : public ::testing::Test {
 protected:
  GroupPlan plan(std::int64_t position) { return plan_group(state, "g", {{on_source, {{position}, "meta"}}}, target); }
  // Carries out a plan. Gives what it committed, or -1.
  std::int64_t sync(std::int64_t position) {
    const GroupPlan planned = plan(position);
    record() = planned.done;
    if (planned.commits.empty()) return -1;
    return (target.positions[on_mirror] = planned.commits.at({"orders", 0})).offset;
  }
  offsets::GroupRecord& record() { return state.groups["g"]; }

  offsets::FlowState state = hundred_copied();
  OnTarget target;
};

TEST_F(PlanningGroups, PositionsAreJournalledEvenIfNotCommitted) {
  const GroupPlan planned = plan_group(state, "g", {{on_source, {{10}}}}, std::nullopt);
  EXPECT_TRUE(planned.commits.empty());
  EXPECT_EQ(planned.done.positions.at(on_source).offset.value, 10);
}

TEST_F(PlanningGroups, AGroupFollowsBothWaysWithItsMetadataAndIsRestoredIfItExpires) {
  EXPECT_EQ(sync(50), 51);
  EXPECT_EQ(target.positions.at(on_mirror).metadata, "meta");
  EXPECT_EQ(sync(50), -1);
  EXPECT_EQ(sync(10), 11);
  target.positions.clear();
  EXPECT_EQ(sync(10), 11);
  EXPECT_EQ(record().state, State::exact);
}

TEST_F(PlanningGroups, APositionStaysOursWhetherOrNotCommitsInDoubtLanded) {
  sync(10);
  for (std::int64_t position = 20; position < 60; ++position) record() = plan(position).announced;
  EXPECT_TRUE(all_ours(state, "g", target.positions));
  EXPECT_TRUE(all_ours(state, "g", {{on_mirror, {60}}}));
  EXPECT_FALSE(all_ours(state, "g", {{on_mirror, {21}}}));
}

TEST_F(PlanningGroups, AGroupWithMembersOnTheTargetIsLeftAlone) {
  target.has_members = true;
  EXPECT_EQ(sync(10), -1);
  EXPECT_EQ(record().state, State::skipped);
}

TEST_F(PlanningGroups, AGroupThatChangedOnTheTargetHasMovedThenDivergesUntilReclaimed) {
  sync(10);
  target.positions[on_mirror].offset = 30;
  EXPECT_EQ(sync(10), -1);
  EXPECT_EQ(record().state, State::moved);
  EXPECT_EQ(sync(12), -1);
  EXPECT_EQ(sync(12), -1);
  EXPECT_EQ(record().state, State::diverged);

  state.claims[{"g", 1}] = as_own(target.positions);
  EXPECT_EQ(sync(12), 13);
}

TEST_F(PlanningGroups, APositionBeyondTheMirrorIsClampedAndOneBelowItsStartIsReported) {
  EXPECT_EQ(sync(500), 101);
  EXPECT_EQ(record().state, State::behind);

  state.progress[on_source].retain_from({41});
  EXPECT_EQ(sync(10), 41);
  EXPECT_EQ(record().missed.at(on_source), (offsets::GroupRecord::Missed{{10}, {40}}));
}

TEST_F(PlanningGroups, NothingIsCommittedIntoAMirrorThatHasLostRecords) {
  state.problems[on_source] = {.kind = offsets::Problem::Kind::target_lost};
  EXPECT_EQ(sync(10), -1);
}

TEST(LagClock, GivesTheLastTimeAtWhichTheSourceHeldNoMoreThanIsCopied) {
  LagClock clock(0);
  clock.see({10}, 100);
  clock.see({10}, 200);
  clock.see({20}, 300);
  clock.advance({9});
  EXPECT_EQ(clock.caught_up_ms(), 0);
  clock.advance({19});
  EXPECT_EQ(clock.caught_up_ms(), 200);
}

TEST(LagClock, NeverUnderstatesALongLagAndStillShowsItShrinking) {
  constexpr std::int64_t sightings = 100'000;
  LagClock clock(0);
  for (std::int64_t time = 1; time <= sightings; ++time) clock.see({time}, time);
  for (std::int64_t copied = 0; copied <= sightings; copied += 1000) {
    clock.advance({copied});
    ASSERT_LE(clock.caught_up_ms(), copied);
    ASSERT_GE(clock.caught_up_ms(), copied - (sightings / 10));
  }
}

class Judging : public ::testing::Test {
 protected:
  FlowStatus status() { return judge(everything(), state, seen); }
  void fall_behind(std::int64_t since_ms, std::int64_t stable_end = 150) {
    seen.ends[on_source] = {{150}, {stable_end}};
    state.ends[on_source] = {{150}, since_ms};
  }

  offsets::FlowState state = hundred_copied();
  Observations seen{.now_ms = 100'000,
                    .worker_alive = true,
                    .ends = {{on_source, {{100}, {100}}}},
                    .report = offsets::Heartbeat{.records_per_second = 30, .source_records_per_second = 20}};
};

TEST_F(Judging, LagIsHealthyUntilNothingHasMovedForLong) {
  fall_behind(98'000);
  EXPECT_TRUE(status().healthy);
  EXPECT_EQ(status().lag_records, 50);
  EXPECT_EQ(status().lag_seconds, 2.0);
  EXPECT_EQ(status().catch_up_seconds, 5.0);

  fall_behind(1000);
  EXPECT_FALSE(status().healthy);
  EXPECT_EQ(status().partitions.at(0).problem.value().cause, "stalled");
  state.pauses[{"orders", -1}] = true;
  EXPECT_TRUE(status().healthy);
  EXPECT_EQ(status().topics.at(0).phase, "paused");
}

TEST_F(Judging, AnOpenTransactionIsNamedAsTheCauseOfLag) {
  fall_behind(98'000, 100);
  EXPECT_EQ(status().partitions.at(0).problem.value().cause, "open_transaction");
}

TEST_F(Judging, LagIsUnknownRatherThanZeroWithTheSourceAway) {
  EXPECT_EQ(status().lag_records, 0);
  seen.ends.clear();
  EXPECT_FALSE(status().lag_records);
  EXPECT_FALSE(status().lag_seconds);
}

TEST_F(Judging, AParkedPartitionIsUnhealthyAndSaysHowToGoOn) {
  state.problems[on_source] = {.kind = offsets::Problem::Kind::source_expired};
  EXPECT_FALSE(status().healthy);
  EXPECT_EQ(status().partitions.at(0).state, "parked");
  EXPECT_THAT(status().partitions.at(0).problem.value().fix,
              HasSubstr("antipode resume dr --topic orders --partition 0 --accept"));
}

TEST_F(Judging, ADivergedGroupOrNoWorkerIsUnhealthy) {
  state.groups["g"].state = State::moved;
  EXPECT_TRUE(status().healthy);
  state.groups["g"].state = State::diverged;
  EXPECT_FALSE(status().healthy);
  state.groups.clear();
  seen.worker_alive = false;
  EXPECT_FALSE(status().healthy);
}

}  // namespace
}  // namespace antipode::mirror
