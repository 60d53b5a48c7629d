// librdkafka's consumer groups.
#include <memory>
#include <tuple>

#include "integration-tests/clients/served.h"
#include "integration-tests/harness/kafka_cluster.h"

namespace antipode::harness {
namespace {

struct ClientGroups : Served {
  [[nodiscard]] std::unique_ptr<GroupMember> join(Properties properties = {}) const {
    properties.insert({{"heartbeat.interval.ms", "100"}, {"session.timeout.ms", "6000"}});
    return std::make_unique<GroupMember>(bootstrap, group, topic, std::move(properties));
  }
  static void await_share(const GroupMember& member, std::size_t count) {
    wait_until("a member has its share", [&] { return member.partitions().size() == count; });
  }

  // A second member takes half of four partitions, and gives them back. No record is read twice.
  void share_and_hand_back(const std::string& strategy) const {
    admin.create_topic(topic, {.partitions = 4});
    const auto first = join({{"partition.assignment.strategy", strategy}});
    await_share(*first, 4);
    auto second = join({{"partition.assignment.strategy", strategy}});
    await_share(*second, 2);
    await_share(*first, 2);

    const Records shared = distinct_records(40, {.partitions = 4});
    Producer(bootstrap).write(topic, shared);
    EXPECT_EQ(values_of(first->consume(20) + second->consume(20)), values_of(shared));
    first->commit();
    second->commit();
    second.reset();
    await_share(*first, 4);
    const Records later = distinct_records(8, {.partitions = 4});
    Producer(bootstrap).write(topic, later);
    EXPECT_EQ(values_of(first->consume(8)), values_of(later));
  }
};

TEST_F(ClientGroups, EagerMembersShareATopic) { share_and_hand_back("range"); }

TEST_F(ClientGroups, CooperativeMembersShareATopic) { share_and_hand_back("cooperative-sticky"); }

TEST_F(ClientGroups, AStaticMemberKeepsItsPartitionsWhileItRestartsAndFencesItsDouble) {
  admin.create_topic(topic, {.partitions = 2});
  const auto other = join();
  auto original = join({{"group.instance.id", "a"}});
  await_share(*original, 1);
  await_share(*other, 1);
  const std::set<int> share = original->partitions();

  original.reset();
  const auto restarted = join({{"group.instance.id", "a"}});
  await_share(*restarted, 1);
  EXPECT_EQ(restarted->partitions(), share);
  const auto twin = join({{"group.instance.id", "a"}});
  EXPECT_THAT([&] { restarted->consume(1); }, fails_with("fenced"));
  await_share(*twin, 1);
  EXPECT_EQ(twin->partitions(), share);
}

TEST_F(ClientGroups, AStandbyTakesOverFromAKilledMemberWhereItCommitted) {
  create_with(distinct_records(20));
  const ScratchDir scratch("member");
  Process active(java_command(default_kafka_version, frugal_jvm_flags(),
                              {"org.apache.kafka.tools.consumer.ConsoleConsumer", "--bootstrap-server", bootstrap,
                               "--topic", topic, "--group", group, "--from-beginning", "--command-property",
                               "session.timeout.ms=6000", "--command-property", "auto.commit.interval.ms=100"}),
                 scratch.path() / "out", scratch.path() / "out");
  wait_until("the active member has committed", [&] { return position() == 20; });
  // The range assignor favours the member whose id sorts first.
  const auto standby = join({{"client.id", "standby"}});
  wait_until("the standby has an id", [&] { return !standby->member_id().empty(); });
  Producer(bootstrap).write(topic, distinct_records(5));
  wait_until("the active member has read on", [&] { return position() == 25; });
  EXPECT_TRUE(standby->partitions().empty());

  active.kill();
  Producer(bootstrap).write(topic, distinct_records(1));
  EXPECT_EQ(standby->consume(1).front().offset, 25);
}

TEST_F(ClientGroups, MembersAndCommitsOutliveAKilledNode) {
  create_with(distinct_records(10));
  admin.commit("outsider", topic, 0, {.offset = 3, .metadata = "note", .leader_epoch = 0});
  const auto member = join();
  member->consume(4);
  member->commit();
  const std::string id = member->member_id();
  node.crash();

  EXPECT_EQ(position(), 4);
  const Commit found = admin.committed("outsider", topic).value_or(Commit{});
  EXPECT_EQ(std::tie(found.offset, found.metadata, found.leader_epoch), std::tuple(3, "note", 0));
  member->consume(6);
  retry([&] { member->commit(); });
  EXPECT_EQ(position(), 10);
  EXPECT_EQ(member->member_id(), id);
  EXPECT_THAT([&] { admin.delete_group(group); }, fails_with("not empty"));
}

TEST_F(ClientGroups, ATopicThatIsCreatedAgainHasNoCommits) {
  admin.create_topic(topic);
  admin.commit(group, topic, 0, {.offset = 3});
  admin.delete_topic(topic);
  admin.create_topic(topic);
  EXPECT_EQ(position(), -1);
}

}  // namespace
}  // namespace antipode::harness
