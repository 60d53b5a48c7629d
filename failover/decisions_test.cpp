#include <gmock/gmock.h>

#include "failover/group_moves.h"
#include "failover/stillness.h"

// The decisions of a handover that need no I/O.
namespace antipode::failover {
namespace {

using State = GroupReport::State;
using Obstacle = Stillness::Obstacle;

constexpr PartitionId on_source{{{1}}, 0};
constexpr PartitionId on_mirror{{{2}}, 0};

// Source offsets 0-99 are at 1-100 on the target.
offsets::FlowState hundred_copied() {
  offsets::FlowState state;
  state.topics[on_source.topic] = {
      .name = "orders", .target_name = "orders", .target_id = on_mirror.topic, .partitions = 1};
  offsets::Progress& progress = state.progress[on_source];
  progress.checkpoint.target_topic = on_mirror.topic;
  progress.begin({.marker = {0}}, {});
  progress.land(100, {1});
  return state;
}

class MovingAGroup : public ::testing::Test {
 protected:
  MovingAGroup() {
    state.groups["g"] = {.positions = {{on_source, {{60}, "meta"}}}, .ours = {{on_mirror, {{61}}}}};
    state.cuts[on_source] = {.source = {{100}}, .first_new = {102}};
    target.positions[on_mirror] = {61, "meta"};
  }
  GroupMove plan(bool latest = false) {
    return plan_move(state, "g", journalled_start(state, "g", {on_source.topic}, latest), target,
                     {{on_source, {{130}}}});
  }

  offsets::FlowState state = hundred_copied();
  mirror::OnTarget target;
};

TEST_F(MovingAGroup, CommitsAgainAPositionThatIsAlreadyThere) {
  const GroupMove move = plan();
  EXPECT_EQ(move.commits.at({"orders", 0}), (cluster::Commit{61, "meta"}));
  EXPECT_EQ(move.report.positions.at(0).rereads, 0);
  EXPECT_EQ(move.report.positions.at(0).misses, 30);
}

TEST_F(MovingAGroup, GoesBackToItsFallbackUnlessTheLatestIsAskedFor) {
  state.fallbacks["g"] = {.positions = {{on_source, {{40}}}}};
  EXPECT_EQ(plan().commits.at({"orders", 0}).offset, 41);
  EXPECT_EQ(plan().report.positions.at(0).rereads, 20);
  EXPECT_EQ(plan(true).commits.at({"orders", 0}).offset, 61);
}

TEST_F(MovingAGroup, StopsAtTheFirstNewRecordIfItWasAheadOfTheMirror) {
  state.groups["g"].positions[on_source].offset = {120};
  const GroupReport::Position position = plan().report.positions.at(0);
  EXPECT_EQ(position.offset, 102);
  EXPECT_FALSE(position.exact);
  EXPECT_EQ(position.misses, 10);
}

TEST_F(MovingAGroup, IsBlockedByMembersOnlyIfItIsNotInPlace) {
  target.has_members = true;
  EXPECT_EQ(plan().report.state, State::moved);
  EXPECT_TRUE(plan().commits.empty());
  state.fallbacks["g"] = {.positions = {{on_source, {{40}}}}};
  EXPECT_EQ(plan().report.state, State::blocked);
}

TEST_F(MovingAGroup, LeavesItsOwnPositionsAloneAndNamesThoseThatNeverCameFromUs) {
  target.positions[on_mirror].offset = 70;
  EXPECT_EQ(plan().report.state, State::already_moved);
  EXPECT_TRUE(plan().commits.empty());
  state.groups["g"].ours.clear();
  EXPECT_EQ(plan().report.state, State::blocked);
  state.groups["g"].state = offsets::GroupRecord::State::diverged;
  EXPECT_EQ(plan().report.state, State::diverged);
}

class WaitingForStillness : public ::testing::Test {
 protected:
  std::optional<Obstacle> see(std::int64_t end, Duration at, std::optional<std::int64_t> stable_end = {}) {
    stillness.see(on_source, Stillness::Log{{end}, {stable_end.value_or(end)}}, Time(at));
    const auto found = stillness.obstacles(state, Time(at));
    return found.empty() ? std::nullopt : std::optional(found.at(on_source));
  }

  offsets::FlowState state = hundred_copied();
  Stillness stillness{10s};
};

TEST_F(WaitingForStillness, TakesAWholeSpellAfterTheLastWrite) {
  EXPECT_EQ(see(90, 1s), std::nullopt);
  EXPECT_FALSE(stillness.watched_long_enough(Time(10s)));
  EXPECT_EQ(see(100, 8s), Obstacle::still_written);
  EXPECT_EQ(see(100, 17s), Obstacle::still_written);
  EXPECT_EQ(see(100, 18s), std::nullopt);
  EXPECT_TRUE(stillness.watched_long_enough(Time(18s)));
}

TEST_F(WaitingForStillness, NamesWhatElseIsInTheWay) {
  EXPECT_EQ(see(105, 0s, 100), Obstacle::open_transaction);
  EXPECT_EQ(see(105, 1s), Obstacle::behind);
  state.pauses[{"", -1}] = true;
  EXPECT_EQ(see(105, 2s), Obstacle::paused);
  stillness.see(on_source, std::nullopt, Time(3s));
  EXPECT_EQ(stillness.obstacles(state, Time(3s)).at(on_source), Obstacle::unreachable);
}

TEST_F(WaitingForStillness, LetsClientsBeOnTheTargetAlreadyIfNothingIsLeftToCopy) {
  state.problems[on_source] = {.kind = offsets::Problem::Kind::foreign_data};
  EXPECT_EQ(see(100, 0s), std::nullopt);
  EXPECT_EQ(see(101, 1s), Obstacle::parked);
}

}  // namespace
}  // namespace antipode::failover
