#include "broker/group_service.h"

#include <gmock/gmock.h>

#include <set>

#include "base/testing/virtual_loop.h"

namespace antipode::broker {
namespace {

using namespace std::string_literals;
using namespace protocol;
using ::testing::HasSubstr;

struct Groups : ::testing::Test, GroupTable, PartitionDirectory {
  Result<Rows> load() override { return rows; }
  Task<Result<>> write(Changes changes) override {
    co_await loop.sleep(5ms);
    ++writes;
    if (disk_full) co_return fail("the disk is full");
    for (const auto& [key, value] : changes) value ? void(rows[key] = *value) : void(rows.erase(key));
    co_return {};
  }
  [[nodiscard]] bool exists(const TopicPartition& at) const override { return topics.contains(at.topic); }

  void SetUp() override { crash(); }
  void crash() {
    service.reset();
    service = open_group_service(loop, *this, *this, limits).value();
  }
  template <class Request>
  typename Request::Response call(Request request) {
    return loop.run(service->handle(std::move(request), {.version = Request::api.versions.max}));
  }

  static OffsetCommitRequest commit_of(std::int64_t offset, const std::string& topic = "orders") {
    return {.group_id = "g", .topics = {{.name = topic, .partitions = {{.committed_offset = offset}}}}};
  }
  ErrorCode commit(const auto& request) { return call(request).topics.at(0).partitions.at(0).error_code; }
  void commit_in_transaction(std::int64_t producer, std::int64_t offset) {
    EXPECT_EQ(
        commit(TxnOffsetCommitRequest{.group_id = "g",
                                      .producer_id = producer,
                                      .topics = {{.name = "orders", .partitions = {{.committed_offset = offset}}}}}),
        ErrorCode::none);
  }
  OffsetFetchResponse::Partition fetch(const std::string& topic = "orders", bool require_stable = false) {
    const OffsetFetchRequest::Group group{.group_id = "g", .topics = {{{.name = topic, .partition_indexes = {0}}}}};
    const auto response = call(OffsetFetchRequest{.groups = {group}, .require_stable = require_stable});
    return response.groups.at(0).topics.at(0).partitions.at(0);
  }
  // A static consumer of "orders".
  HeartbeatRequest join() {
    const auto joined = call(JoinGroupRequest{.group_id = "g",
                                              .session_timeout_ms = to_ms(30min),
                                              .rebalance_timeout_ms = 60'000,
                                              .group_instance_id = "a",
                                              .protocol_type = "consumer",
                                              .protocols = {{"range", Slice("\0\0\0\0\0\1\0\6orders"s)}}});
    call(SyncGroupRequest{.group_id = "g",
                          .generation_id = joined.generation_id,
                          .member_id = joined.member_id,
                          .assignments = {{joined.member_id, Slice("all"s)}}});
    return {.group_id = "g", .generation_id = joined.generation_id, .member_id = joined.member_id};
  }
  DescribeGroupsResponse::Group describe() { return call(DescribeGroupsRequest{.groups = {"g"}}).groups.at(0); }
  ErrorCode delete_group() { return call(DeleteGroupsRequest{.groups_names = {"g"}}).results.at(0).error_code; }

  testing::VirtualLoop loop;
  Rows rows;
  int writes = 0;
  bool disk_full = false;
  std::set<std::string> topics{"orders", "refunds"};
  GroupLimits limits;
  std::unique_ptr<GroupService> service;
};

TEST_F(Groups, AnAcknowledgedCommitSurvivesACrashWithItsMetadataAndEpoch) {
  OffsetCommitRequest request = commit_of(7);
  request.topics[0].partitions[0].committed_metadata = "note";
  request.topics[0].partitions[0].committed_leader_epoch = 3;
  EXPECT_EQ(commit(request), ErrorCode::none);
  crash();
  const auto all = call(OffsetFetchRequest{.groups = {{.group_id = "g"}}}).groups.at(0).topics;
  ASSERT_EQ(all.size(), 1);
  EXPECT_EQ(all[0].partitions.at(0).committed_offset, 7);
  EXPECT_EQ(fetch().metadata, "note");
  EXPECT_EQ(fetch().committed_leader_epoch, 3);
  EXPECT_EQ(fetch("refunds").committed_offset, -1);
}

TEST_F(Groups, CommitsThatWaitTogetherShareAWriteAndKeepTheirOrder) {
  std::vector<OffsetCommitResponse> responses(50);
  TaskGroup commits(loop);
  for (int offset = 0; offset < 50; ++offset) commits.spawn(service->handle(commit_of(offset), {}), responses[offset]);
  loop.run(commits.join());
  EXPECT_EQ(writes, 2);
  crash();
  EXPECT_EQ(fetch().committed_offset, 49);
}

TEST_F(Groups, AFullDiskRefusesCommitsButLetsConsumersJoin) {
  disk_full = true;
  EXPECT_EQ(commit(commit_of(1)), ErrorCode::coordinator_not_available);
  const HeartbeatRequest beat = join();
  EXPECT_EQ(call(beat).error_code, ErrorCode::none);
  disk_full = false;
  fetch();
  crash();
  EXPECT_EQ(call(beat).error_code, ErrorCode::none);
}

TEST_F(Groups, BadCommitsAreRefusedAndLeaveNoGroup) {
  EXPECT_EQ(commit(commit_of(1, "absent")), ErrorCode::unknown_topic_or_partition);
  OffsetCommitRequest request = commit_of(1);
  request.topics[0].partitions[0].committed_metadata = std::string(limits.metadata_bytes + 1, 'x');
  EXPECT_EQ(commit(request), ErrorCode::offset_metadata_too_large);
  request.generation_id_or_member_epoch = 4;
  EXPECT_EQ(commit(request), ErrorCode::illegal_generation);
  EXPECT_TRUE(call(ListGroupsRequest{}).groups.empty());
}

TEST_F(Groups, GroupsPastALimitAreRefused) {
  limits.groups = 1;
  crash();
  OffsetCommitRequest request = commit_of(1);
  EXPECT_EQ(commit(request), ErrorCode::none);
  request.group_id = "second";
  EXPECT_EQ(commit(request), ErrorCode::policy_violation);
  request.group_id.resize(limits.name_bytes + 1);
  EXPECT_EQ(commit(request), ErrorCode::invalid_group_id);
}

TEST_F(Groups, OffsetsInATransactionShowOnlyOnceItCommitsEvenAcrossACrash) {
  commit(commit_of(1));
  commit_in_transaction(10, 5);
  commit_in_transaction(11, 9);
  crash();
  EXPECT_EQ(fetch().committed_offset, 1);
  EXPECT_TRUE(loop.run(service->end_transaction(11, false)));
  EXPECT_EQ(fetch("orders", true).error_code, ErrorCode::unstable_offset_commit);
  disk_full = true;
  EXPECT_FALSE(loop.run(service->end_transaction(10, true)));
  disk_full = false;
  EXPECT_TRUE(loop.run(service->end_transaction(10, true)));
  crash();
  EXPECT_EQ(fetch("orders", true).committed_offset, 5);
}

TEST_F(Groups, ATransactionDoesNotUndoALaterCommit) {
  commit_in_transaction(10, 5);
  crash();
  commit(commit_of(2));
  EXPECT_TRUE(loop.run(service->end_transaction(10, true)));
  EXPECT_EQ(fetch().committed_offset, 2);
}

TEST_F(Groups, MembersGoOnAfterARestartUntilTheirSessionsEnd) {
  const HeartbeatRequest beat = join();
  crash();
  EXPECT_EQ(call(beat).error_code, ErrorCode::none);
  EXPECT_EQ(describe().members.at(0).member_assignment.view(), "all");
  EXPECT_EQ(call(ListGroupsRequest{.states_filter = {"STABLE"}}).groups.size(), 1);
  EXPECT_EQ(call(ListGroupsRequest{.states_filter = {"Empty"}}).groups.size(), 0);
  loop.run_for(31min);
  EXPECT_EQ(call(beat).error_code, ErrorCode::unknown_member_id);
}

TEST_F(Groups, OffsetsExpireOnlyAfterAWeekWithNoSubscriber) {
  commit(commit_of(1));
  commit(commit_of(2, "refunds"));
  const HeartbeatRequest beat = join();
  for (const Time end = loop.now() + limits.offset_retention + 1h; loop.now() < end; loop.run_for(20min)) call(beat);
  EXPECT_EQ(fetch("refunds").committed_offset, -1);
  loop.run_for(limits.offset_retention - 1h);
  crash();
  loop.run_for(20min);
  EXPECT_EQ(fetch().committed_offset, 1);
  loop.run_for(2h);
  EXPECT_EQ(describe().group_state, "Dead");
  EXPECT_TRUE(rows.empty());
}

TEST_F(Groups, WhatMembersUseCannotBeDeleted) {
  commit(commit_of(1));
  commit(commit_of(2, "refunds"));
  const HeartbeatRequest beat = join();
  const auto deleted = call(OffsetDeleteRequest{.group_id = "g", .topics = {{"orders", {{0}}}, {"refunds", {{0}}}}});
  EXPECT_EQ(deleted.topics.at(0).partitions.at(0).error_code, ErrorCode::group_subscribed_to_topic);
  EXPECT_EQ(fetch("refunds").committed_offset, -1);
  EXPECT_EQ(delete_group(), ErrorCode::non_empty_group);
  call(LeaveGroupRequest{.group_id = "g", .members = {{.member_id = beat.member_id}}});
  EXPECT_EQ(delete_group(), ErrorCode::none);
  EXPECT_EQ(delete_group(), ErrorCode::group_id_not_found);
  EXPECT_TRUE(rows.empty());
}

TEST_F(Groups, ADeletedTopicsOffsetsGoEvenIfACrashComesBetween) {
  commit(commit_of(1));
  commit(commit_of(2, "refunds"));
  EXPECT_TRUE(loop.run(service->forget_topic("orders")));
  EXPECT_EQ(rows.size(), 1);
  topics.erase("refunds");
  crash();
  EXPECT_EQ(fetch("refunds").committed_offset, -1);
  EXPECT_TRUE(rows.empty());
}

// Each group has one offset, whose metadata is most of its size.
struct FullGroups : Groups {
  void SetUp() override {
    limits.total_bytes = 13'500;
    crash();
  }
  ErrorCode commit_in(const std::string& group, const std::string& topic = "orders") {
    OffsetCommitRequest request = commit_of(1, topic);
    request.group_id = group;
    request.topics[0].partitions[0].committed_metadata = std::string(4000, 'm');
    return commit(request);
  }
  // How many more such groups there is room for.
  int fill(const std::string& topic = "orders") {
    int count = 0;
    while (count < 10 && commit_in(std::to_string(next_group++), topic) == ErrorCode::none) ++count;
    return count;
  }
  JoinGroupResponse join_with(const std::string& group, std::size_t bytes) {
    return call(JoinGroupRequest{.group_id = group,
                                 .session_timeout_ms = 10'000,
                                 .rebalance_timeout_ms = 10'000,
                                 .group_instance_id = "a",
                                 .protocol_type = "consumer",
                                 .protocols = {{"range", Slice(std::string(bytes, 's'))}}});
  }

  int next_group = 0;
};

TEST_F(FullGroups, RefuseNewOffsetsAndMembersButLetTheOldOnesGoOn) {
  EXPECT_EQ(fill(), 3);
  crash();
  EXPECT_EQ(commit_in("new"), ErrorCode::policy_violation);
  EXPECT_EQ(join_with("new", 10).error_code, ErrorCode::policy_violation);
  EXPECT_EQ(commit_in("0"), ErrorCode::none);
  EXPECT_EQ(call(ListGroupsRequest{}).groups.size(), 3);
}

TEST_F(FullGroups, HaveRoomAgainOnceOffsetsAreDeletedOrExpire) {
  fill();
  call(DeleteGroupsRequest{.groups_names = {"0"}});
  EXPECT_EQ(fill("refunds"), 1);
  EXPECT_TRUE(loop.run(service->forget_topic("orders")));
  EXPECT_EQ(fill(), 2);
  loop.run_for(8 * 24h);
  EXPECT_EQ(fill(), 3);
}

TEST_F(FullGroups, CountSubscriptionsAndAssignmentsUntilTheirMembersTimeOut) {
  const JoinGroupResponse joined = join_with("g", 6000);
  const auto assign = [&](std::size_t bytes) {
    return call(SyncGroupRequest{.group_id = "g",
                                 .generation_id = joined.generation_id,
                                 .member_id = joined.member_id,
                                 .assignments = {{joined.member_id, Slice(std::string(bytes, 'a'))}}});
  };
  EXPECT_EQ(assign(7000).error_code, ErrorCode::policy_violation);
  EXPECT_EQ(assign(5000).error_code, ErrorCode::none);
  EXPECT_EQ(fill(), 0);
  EXPECT_EQ(join_with("g", 6000).error_code, ErrorCode::none);
  loop.run_for(1min);
  EXPECT_EQ(fill(), 3);
}

TEST_F(FullGroups, ThatWereStoredPastTheLimitOpenWholeButAreNotAllInOneAnswer) {
  limits.total_bytes = 100'000;
  crash();
  for (const char* group : {"a", "b"}) {
    commit_in(group);
    const JoinGroupResponse joined = join_with(group, 4000);
    call(SyncGroupRequest{.group_id = group, .generation_id = joined.generation_id, .member_id = joined.member_id});
  }
  limits.total_bytes = 6000;
  crash();
  const auto described = call(DescribeGroupsRequest{.groups = {"a", "b"}}).groups;
  EXPECT_EQ(described.at(0).members.size(), 1);
  EXPECT_EQ(described.at(1).error_code, ErrorCode::message_too_large);
  EXPECT_EQ(call(DescribeGroupsRequest{.groups = {"b"}}).groups.at(0).members.size(), 1);
  const auto fetched = call(OffsetFetchRequest{.groups = {{.group_id = "a"}, {.group_id = "b"}}}).groups;
  EXPECT_EQ(fetched.at(0).topics.size(), 1);
  EXPECT_EQ(fetched.at(1).error_code, ErrorCode::message_too_large);
  EXPECT_EQ(call(OffsetFetchRequest{.groups = {{.group_id = "b"}}}).groups.at(0).topics.size(), 1);
}

TEST_F(Groups, TheStoredFormatIsFixedAndOthersAreReported) {
  const std::string zeros(8, '\0');
  std::string& value = rows["o-1/orders/0/g"];
  value = "\0\0\0\1\0\2g\7orders\0\0\0\0"s + std::string(8, '\xff') + "\0\0\0\0\0\0\0\x2a\0\0\0\0\1"s + zeros + zeros +
          '\0';
  crash();
  EXPECT_EQ(fetch().committed_offset, 42);
  value.pop_back();
  EXPECT_THAT(open_group_service(loop, *this, *this).error().what, HasSubstr("damaged"));
  value[3] = 2;
  EXPECT_THAT(open_group_service(loop, *this, *this).error().fix, HasSubstr("newer"));
}

}  // namespace
}  // namespace antipode::broker
