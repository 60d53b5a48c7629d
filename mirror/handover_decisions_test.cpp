#include <gmock/gmock.h>

#include "mirror/position_history.h"
#include "mirror/status.h"
#include "mirror/topic_plan.h"
#include "mirror/two_way_groups.h"

// What workers decide because flows change sides, or run both ways.
namespace antipode::mirror {
namespace {

using Phase = offsets::Standing::Phase;
using State = offsets::GroupRecord::State;
using Step = TopicPlan::Step;

constexpr PartitionId east{{{1}}, 0};
constexpr PartitionId west{{{2}}, 0};

config::Flow prefixed() {
  return {.name = "dr",
          .source = {.name = "east"},
          .target = {.name = "west"},
          .topics = {.include = {config::NameRule::parse("ord.*").value()}},
          .rename = "{source}.{topic}",
          .replication_factor = 5,
          .topic_config = {{"retention.ms", "1"}}};
}

TEST(TheWayBack, UndoesTheRenameAndLeavesTheTargetsSettingsBehind) {
  const config::Flow back = prefixed().reversed();
  EXPECT_EQ(back.source.name, "west");
  EXPECT_EQ(back.target_topic("east.orders"), "orders");
  EXPECT_TRUE(back.choose_topic("east.orders").chosen());
  EXPECT_FALSE(back.choose_topic("orders").chosen());
  EXPECT_FALSE(back.choose_topic("east.stock").chosen());
  EXPECT_EQ(back.replication_factor, std::nullopt);
  EXPECT_TRUE(back.topic_config.empty());
  EXPECT_TRUE(back.exclude_topic_config.at(0).matches("retention.ms"));
}

TEST(TheWayBack, TakesANewTopicOnlyIfTheWholeFlowGoesThatWayAndItIsNoBystander) {
  offsets::FlowState state;
  const cluster::Metadata source{.cluster_id = "W", .topics = {{"east.orders", {west.topic, {{}}}}}};
  const auto step = [&] {
    return plan_topics(prefixed().reversed(), state, source, {.cluster_id = "E"}, {}).at("east.orders").step;
  };
  state.standings[{}] = {.phase = Phase::reversed};
  EXPECT_EQ(step(), Step::leave);
  state.standings[{}] = {.generation = 1};
  EXPECT_EQ(step(), Step::announce);
  state.bystanders[west.topic] = true;
  EXPECT_EQ(step(), Step::leave);
}

TEST(APromotedTopic, IsItsClustersOwnExceptTowardsWhereItCameFrom) {
  const cluster::Metadata source{.cluster_id = "W", .topics = {{"orders", {west.topic, {{}}}}}};
  Origins origins{.mirrors = {{"orders", {.target_id = west.topic, .origins = {"E"}}}}};
  const auto step = [&](const char* target) {
    return plan_topics(prefixed(), {}, source, {.cluster_id = target}, origins).at("orders").step;
  };
  EXPECT_EQ(step("N"), Step::leave);
  origins.promoted = {west.topic};
  EXPECT_EQ(step("N"), Step::announce);
  EXPECT_EQ(step("E"), Step::leave);
}

TEST(CombinedStatus, ShowsATopicOnlyInItsHigherGeneration) {
  const FlowStatus forward{.problems = {{.cause = "target_unreachable"}},
                           .topics = {{.name = "orders", .target_name = "east.orders", .phase = "failed_over"}},
                           .partitions = {{.at = {"orders", 0}, .healthy = false}}};
  const FlowStatus backward{
      .topics = {{.name = "east.orders", .target_name = "orders", .backward = true, .generation = 1}}};
  const FlowStatus all = combine(forward, backward);
  EXPECT_TRUE(all.healthy);
  ASSERT_EQ(all.topics.size(), 1);
  EXPECT_TRUE(all.topics[0].backward);
}

class KeepingFallbacks : public ::testing::Test {
 protected:
  // One pass of the worker. Gives where a failover would put the group.
  std::int64_t pass(std::int64_t position, std::int64_t now_ms, std::int64_t arrived_ms) {
    const PositionHistory::Groups latest{{"g", {{east, {{position}}}}}};
    history.see(state, latest, now_ms);
    for (const auto& [key, value] : history.settle(state, latest, arrived_ms)) EXPECT_TRUE(state.apply(key, value));
    state.groups["g"].positions = latest.at("g");
    return fallback_of(state, "g").positions.at(east).offset.value;
  }

  offsets::FlowState state;
  PositionHistory history;
};

TEST_F(KeepingFallbacks, APositionCountsOnceAllFromBeforeItHasArrived) {
  EXPECT_EQ(pass(10, 1, 1), 10);
  EXPECT_TRUE(state.fallbacks.empty());
  EXPECT_EQ(pass(20, 2, 1), 10);
  EXPECT_EQ(pass(30, 3, 1), 10);
  EXPECT_EQ(pass(40, 4, 2), 20);
  EXPECT_EQ(pass(40, 5, 4), 40);
  EXPECT_TRUE(state.fallbacks.empty());
  EXPECT_FALSE(history.waiting());
}

TEST_F(KeepingFallbacks, ANewWorkerGoesOnFromTheJournalAndARewindCountsAtOnce) {
  pass(10, 1, 1);
  pass(20, 2, 1);
  history = {};
  EXPECT_EQ(pass(20, 3, 2), 10);
  EXPECT_EQ(pass(5, 4, 2), 5);
}

TEST_F(KeepingFallbacks, WithoutAnyThatHasArrivedTheOldestIsKeptAndMarked) {
  pass(10, 1, 0);
  EXPECT_EQ(pass(20, 2, 0), 10);
  EXPECT_FALSE(fallback_of(state, "g").proved);
}

TEST_F(KeepingFallbacks, ALongLagStillMovesItAndNeverTooFar) {
  pass(0, 0, 0);
  for (std::int64_t now = 1; now <= 5000; ++now) {
    const std::int64_t arrived = std::max<std::int64_t>(0, now - 200);
    const std::int64_t fallback = pass(now, now, arrived);
    ASSERT_LE(fallback, arrived);
    ASSERT_GE(fallback, arrived - 200);
  }
}

TEST_F(KeepingFallbacks, WhatACutLeftBehindNeverArrives) {
  pass(10, 1, 1);
  pass(20, 2, 1);
  state.standings[east.topic] = {.phase = Phase::failed_over};
  EXPECT_EQ(pass(20, 3, 3), 10);
}

TEST(TwoWayGroups, APositionThatAnOppositeFlowCommittedIsNotSentBack) {
  const auto kept = [](std::int64_t offset, std::int64_t before, std::int64_t after) {
    Positions positions{{west, {offset}}};
    drop_received(positions, {{west, {{before}}}}, {{west, {{after}}}});
    return !positions.empty();
  };
  EXPECT_FALSE(kept(5, 5, 5));
  EXPECT_FALSE(kept(6, 5, 7));
  EXPECT_TRUE(kept(6, 5, 5));
}

TEST(TwoWayGroups, TheFlowThatAGroupFollowedStaysInChargeUntilItHasMoved) {
  offsets::FlowState opposite;
  opposite.groups["g"] = {.positions = {{east, {{30}}}}, .state = State::exact};
  const std::array<const offsets::FlowState*, 1> opposites{&opposite};
  const auto lead = [&](std::int64_t offset) { return lead_of({}, opposites, "g", {{east, {offset}}}); };
  EXPECT_EQ(lead(30), OnTarget::Lead::opposite);
  opposite.groups["g"].state = State::moved;
  EXPECT_EQ(lead(30), OnTarget::Lead::handed_over);
  EXPECT_EQ(lead(31), OnTarget::Lead::opposite);
  opposite.groups["g"].gone_since_ms = 1;
  EXPECT_EQ(lead(30), OnTarget::Lead::ours);
}

}  // namespace
}  // namespace antipode::mirror
