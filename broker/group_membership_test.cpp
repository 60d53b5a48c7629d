#include "broker/group_membership.h"

#include <gmock/gmock.h>

#include <random>

namespace antipode::broker {
namespace {

using namespace std::string_literals;
using protocol::ErrorCode;
using protocol::JoinGroupRequest;
using protocol::JoinGroupResponse;
using protocol::SyncGroupResponse;
using State = Membership::State;

// A client, and the latest answers that it got.
struct Client {
  std::optional<std::string> instance;
  std::vector<JoinGroupRequest::Protocol> protocols{{.name = "range", .metadata = Slice("topics"s)}};
  std::int16_t version = 9;
  std::string id;
  std::int32_t generation = -1;
  int waiting = 0;
  JoinGroupResponse joined;
  SyncGroupResponse synced;

  [[nodiscard]] MemberClaim claim() const {
    return {.member_id = id, .instance_id = instance, .generation = generation};
  }
};

struct Members : ::testing::Test {
  static constexpr auto session = 10s;
  static constexpr auto rebalance = 60s;

  void ask_to_join(Client& client, Duration session_timeout = session) {
    ++client.waiting;
    group.join({.session_timeout_ms = static_cast<std::int32_t>(to_ms(session_timeout)),
                .rebalance_timeout_ms = to_ms(rebalance),
                .member_id = client.id,
                .group_instance_id = client.instance,
                .protocol_type = "consumer",
                .protocols = client.protocols},
               {.version = client.version, .client_id = "app"}, std::to_string(++nonce), now,
               [&client](const JoinGroupResponse& response) {
                 --client.waiting;
                 client.joined = response;
                 client.id = response.error_code == ErrorCode::unknown_member_id ? "" : response.member_id;
                 if (response.error_code == ErrorCode::none) client.generation = response.generation_id;
               });
  }
  void join(Client& client) {
    ask_to_join(client);
    if (client.waiting == 0 && client.joined.error_code == ErrorCode::member_id_required) ask_to_join(client);
  }
  // A leader gives each member that member's id.
  void sync(Client& client) {
    protocol::SyncGroupRequest request{
        .generation_id = client.generation, .member_id = client.id, .group_instance_id = client.instance};
    for (const auto& member : client.joined.members) {
      request.assignments.emplace_back(member.member_id, Slice(member.member_id));
    }
    ++client.waiting;
    group.sync(request, now, [&client](const SyncGroupResponse& response) {
      --client.waiting;
      client.synced = response;
    });
  }
  void pass(Duration span) {
    const Time end = now + span;
    while (group.next_tick() <= end) group.tick(now = std::max(now, group.next_tick()));
    now = end;
  }
  // Both keep their sessions alive, and do nothing else.
  void idle(Duration span) {
    for (const Time end = now + span; now < end; pass(1s)) {
      beat(leader);
      beat(follower);
    }
  }
  void form() {
    join(leader);
    join(follower);
    pass(limits.initial_rebalance_delay);
    sync(follower);
    sync(leader);
    ASSERT_EQ(group.state(), State::stable);
  }
  ErrorCode beat(const Client& client) { return group.heartbeat(client.claim(), now); }

  GroupLimits limits;
  Membership group{limits};
  Time now{1h};
  int nonce = 0;
  Client leader;
  Client follower;
};

TEST_F(Members, OnlyNewerClientsMustComeBackWithAnId) {
  ask_to_join(leader);
  EXPECT_EQ(leader.joined.error_code, ErrorCode::member_id_required);
  EXPECT_THAT(leader.id, ::testing::StartsWith("app-"));
  follower.version = 3;
  ask_to_join(follower);
  pass(limits.initial_rebalance_delay);
  EXPECT_EQ(follower.generation, 1);
  pass(session);
  ask_to_join(leader);
  EXPECT_EQ(leader.joined.error_code, ErrorCode::unknown_member_id);
}

TEST_F(Members, ThoseWhoStartTogetherShareOneGenerationAndGetTheLeadersAssignment) {
  form();
  EXPECT_EQ(group.generation(), 1);
  EXPECT_EQ(leader.joined.members.size(), 2);
  EXPECT_TRUE(follower.joined.members.empty());
  EXPECT_EQ(follower.joined.leader, leader.id);
  EXPECT_EQ(follower.synced.assignment.view(), follower.id);
  EXPECT_EQ(leader.synced.assignment.view(), leader.id);
}

TEST_F(Members, ANewcomerWaitsUntilAllHaveRejoined) {
  form();
  Client third;
  join(third);
  EXPECT_EQ(beat(leader), ErrorCode::rebalance_in_progress);
  join(leader);
  EXPECT_EQ(third.waiting, 1);
  const Client stale = follower;
  join(follower);
  EXPECT_EQ(third.generation, 2);
  EXPECT_EQ(beat(stale), ErrorCode::illegal_generation);
}

TEST_F(Members, AFollowerStartsARebalanceOnlyByChangingItsSubscriptionAsCooperativeOnesDo) {
  form();
  join(follower);
  EXPECT_EQ(follower.waiting, 0);
  EXPECT_EQ(group.state(), State::stable);
  follower.protocols[0].metadata = Slice("owns less"s);
  join(follower);
  EXPECT_EQ(group.admit_commit(leader.claim(), false, now), ErrorCode::none);
  join(leader);
  EXPECT_EQ(leader.generation, 2);
  EXPECT_EQ(leader.joined.members.at(1).metadata.view(), "owns less");
}

TEST_F(Members, ASilentMemberIsDroppedWhenItsSessionEnds) {
  form();
  pass(session - 1s);
  EXPECT_EQ(beat(follower), ErrorCode::none);
  pass(1s);
  EXPECT_EQ(beat(leader), ErrorCode::unknown_member_id);
  join(follower);
  EXPECT_EQ(follower.joined.leader, follower.id);
}

TEST_F(Members, OneThatBeatsButNeverRejoinsIsDroppedAtTheRebalanceTimeout) {
  form();
  join(leader);
  idle(rebalance - 1s);
  EXPECT_EQ(leader.waiting, 1);
  idle(1s);
  EXPECT_EQ(leader.joined.members.size(), 1);
  EXPECT_EQ(beat(follower), ErrorCode::unknown_member_id);
}

TEST_F(Members, ALeaderThatNeverAssignsIsDropped) {
  join(leader);
  join(follower);
  pass(limits.initial_rebalance_delay);
  sync(follower);
  idle(rebalance);
  EXPECT_EQ(follower.synced.error_code, ErrorCode::rebalance_in_progress);
  EXPECT_EQ(beat(leader), ErrorCode::unknown_member_id);
}

TEST_F(Members, ARestartedStaticMemberKeepsItsAssignmentAndFencesItsPredecessor) {
  follower.instance = "b";
  form();
  Client successor{.instance = "b"};
  join(successor);
  sync(successor);
  EXPECT_EQ(successor.generation, 1);
  EXPECT_EQ(successor.synced.assignment, follower.synced.assignment);
  EXPECT_EQ(beat(leader), ErrorCode::none);
  EXPECT_EQ(beat(follower), ErrorCode::fenced_instance_id);
  EXPECT_EQ(group.admit_commit(follower.claim(), true, now), ErrorCode::fenced_instance_id);
  EXPECT_EQ(group.leave(follower.claim(), now), ErrorCode::fenced_instance_id);
}

TEST_F(Members, ARestartedStaticLeaderDoesNotAssignAgain) {
  leader.instance = "a";
  form();
  Client modern{.instance = "a"};
  join(modern);
  EXPECT_TRUE(modern.joined.skip_assignment);
  EXPECT_EQ(modern.joined.leader, modern.id);
  Client old{.instance = "a", .version = 5};
  join(old);
  EXPECT_NE(old.joined.leader, old.id);
  EXPECT_EQ(group.state(), State::stable);
}

TEST_F(Members, AStaticMemberOutlastsARebalanceAndCanBeRemovedByItsInstanceId) {
  follower.instance = "b";
  form();
  join(leader);
  idle(rebalance);
  EXPECT_EQ(leader.joined.members.size(), 2);
  EXPECT_EQ(group.leave({.instance_id = "b"}, now), ErrorCode::none);
  EXPECT_EQ(group.leave({.instance_id = "b"}, now), ErrorCode::unknown_member_id);
}

TEST_F(Members, TheProtocolIsOneThatAllSupport) {
  leader.protocols.insert(leader.protocols.begin(), {.name = "sticky"});
  form();
  EXPECT_EQ(leader.joined.protocol_name, "range");
  Client odd{.protocols = {{.name = "sticky"}}};
  join(odd);
  EXPECT_EQ(odd.joined.error_code, ErrorCode::inconsistent_group_protocol);
}

TEST_F(Members, OutsidersCommitOnlyWhileThereAreNoMembers) {
  EXPECT_EQ(group.admit_commit({}, false, now), ErrorCode::none);
  form();
  EXPECT_EQ(group.admit_commit({}, false, now), ErrorCode::unknown_member_id);
  EXPECT_EQ(group.admit_commit({}, true, now), ErrorCode::none);
  group.leave(follower.claim(), now);
  join(leader);
  EXPECT_EQ(group.admit_commit(leader.claim(), false, now), ErrorCode::rebalance_in_progress);
  group.leave(leader.claim(), now);
  EXPECT_EQ(group.admit_commit({}, false, now), ErrorCode::none);
}

TEST_F(Members, JoinsPastALimitAreRefused) {
  limits.members = 2;
  limits.member_bytes = 20;
  form();
  Client third;
  join(third);
  EXPECT_EQ(third.joined.error_code, ErrorCode::group_max_size_reached);
  ask_to_join(third, 1s);
  EXPECT_EQ(third.joined.error_code, ErrorCode::invalid_session_timeout);
  third.instance = std::string(limits.name_bytes + 1, 'x');
  join(third);
  EXPECT_EQ(third.joined.error_code, ErrorCode::invalid_request);
  follower.protocols[0].metadata = Slice(std::string(15, 'x'));
  join(follower);
  EXPECT_EQ(follower.joined.error_code, ErrorCode::group_max_size_reached);
  EXPECT_EQ(group.state(), State::stable);
}

TEST_F(Members, AfterAnyEventsEveryRequestIsAnsweredOnceAndTheGroupEmpties) {
  std::seed_seq seed{1};
  std::mt19937 random(seed);
  std::vector<Client> clients{
      {}, {.version = 0}, {.instance = "a"}, {.instance = "a"}, {.instance = "b", .version = 5}};
  for (int step = 0; step < 20'000; ++step) {
    Client& client = clients[random() % clients.size()];
    const auto action = random() % 8;
    if (action == 0) client.id.clear();
    if (action == 1) client.protocols[0].metadata = Slice(std::to_string(step));
    if (action <= 2) join(client);
    if (action == 3 || action == 4) sync(client);
    if (action == 5) beat(client);
    if (action == 6) group.leave(client.claim(), now);
    if (action == 7) pass(std::chrono::seconds(random() % 15));
    ASSERT_GE(client.waiting, 0);
  }
  pass(1h);
  EXPECT_GT(group.generation(), 100);
  EXPECT_THAT(clients, ::testing::Each(::testing::Field(&Client::waiting, 0)));
  EXPECT_EQ(group.state(), State::empty);
  EXPECT_EQ(group.next_tick(), Time::max());
}

}  // namespace
}  // namespace antipode::broker
