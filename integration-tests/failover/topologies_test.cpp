// More than one flow. Nodes of local logs stand in for further clusters.
#include <fmt/format.h>

#include <ranges>

#include "integration-tests/failover/moves.h"

namespace antipode::harness {
namespace {

using testing::ElementsAre;

constexpr const char* prefixed = R"(rename = "{source}.{topic}")";

class Topologies : public testing::Test {
 protected:
  // East is a node by default, since it is the one that gets killed.
  explicit Topologies(ClusterHandle east_kafka = nullptr) : east(std::move(east_kafka)) {
    east.revive();
    west.revive();
  }
  void TearDown() override {
    if (HasFailure()) fmt::print("{}{}", antipode.report(), second.report());
  }

  [[nodiscard]] FlowConfig flow(const std::string& from, const std::string& to, const std::string& extra = "") const {
    return {fmt::format("{}-{}-{}", stem, from, to), from, to, {"(.*\\.)?" + stem + "\\..*"}, extra};
  }
  void start(Antipode& daemon, const std::vector<FlowConfig>& flows) const {
    daemon.configure(
        config_text({{"east", east.bootstrap()}, {"west", west.bootstrap()}, {"north", north.bootstrap()}}, flows));
    daemon.start();
  }
  void move(const std::string& command, const FlowConfig& which, const std::string& to) const {
    const Arguments haste = command == "promote" ? Arguments{"--idle", "100ms", "--timeout", "60s"} : Arguments{};
    succeed(antipode, Arguments{command, which.name, "--to", to, "--yes"} + haste);
  }
  void seed_east() {
    on_east.create();
    done = on_east.write(6);
    pending = on_east.write(4);
    on_east.commit_past(group, done);
  }
  [[nodiscard]] std::vector<std::string> own_topics(const Site& site) const {
    std::vector<std::string> names;
    for (const std::string& name : site.admin().topics() | std::views::keys) {
      if (name.ends_with(topic)) names.push_back(name);
    }
    return names;
  }
  static void stop_and_copy_the_rest(Antipode& daemon) {
    EXPECT_EQ(daemon.daemon().stop(), 0);
    daemon.must({"run", "--until-caught-up"});
  }

  const Site west{shared_target()};
  const Site east;
  const Site north;
  const std::string stem = new_flow_name();
  const std::string topic = stem + ".orders";
  const std::string group = stem + ".billing";
  const TopicAt on_east = east.topic(topic);
  const TopicAt on_west = west.topic(topic);
  const TopicAt on_north = north.topic(topic);
  Records done;
  Records pending;
  Antipode antipode;
  Antipode second;
};

TEST_F(Topologies, AFanOutFailsOverToOneTargetAndTheOtherCatchesUpOnTheWayBack) {
  const FlowConfig standby = flow("east", "west");
  seed_east();
  start(antipode, {standby, flow("east", "north")});
  on_north.await_unread(group, pending);
  await_fallback(antipode, standby.name, "west", on_east, group);
  on_west.await(done + pending);
  east.process().kill();
  move("failover", standby, "west");
  const Records fresh = on_west.write(4);
  EXPECT_EQ(on_west.unread(group), labels(pending + fresh));
  on_west.commit_past(group, pending);

  east.revive();
  move("reverse", standby, "east");
  on_north.await(done + pending + fresh);
  move("promote", standby, "east");
  move("reverse", standby, "west");
  const Records home_again = on_east.write(4);
  on_east.commit_past(group, fresh);
  for (const TopicAt& mirror : {on_west, on_north}) {
    mirror.await(done + pending + fresh + home_again);
    mirror.await_unread(group, home_again);
  }
}

TEST_F(Topologies, ATopicThatHasBeenAwayAndBackIsNoMirrorToANewFlow) {
  const FlowConfig standby = flow("east", "west");
  seed_east();
  start(antipode, {standby});
  on_west.await(done + pending);
  move("promote", standby, "west");
  const Records fresh = on_west.write(4);
  move("reverse", standby, "east");
  move("promote", standby, "east");
  move("reverse", standby, "west");
  start(second, {flow("east", "north")});
  on_north.await(done + pending + fresh + on_east.write(2));
}

TEST_F(Topologies, OneOfManySitesFailsOverToTheHubWhileTheOthersGoOn) {
  const FlowConfig from_east = flow("east", "west", prefixed);
  const TopicAt of_east = west.topic("east." + topic);
  const TopicAt of_north = west.topic("north." + topic);
  seed_east();
  on_north.create();
  const Records northern = on_north.write(4);
  start(antipode, {from_east, flow("north", "west", prefixed)});
  of_east.await(done + pending);
  await_fallback(antipode, from_east.name, "west", on_east, group);
  east.process().kill();
  move("failover", from_east, "west");
  const Records fresh = of_east.write(4);
  EXPECT_EQ(of_east.unread(group), labels(pending + fresh));
  of_east.commit_past(group, pending);

  // North's instance of the application has the same group name.
  const Records more = on_north.write(4);
  on_north.commit_past(group, northern);
  of_north.await(northern + more);
  of_north.await_unread(group, more);

  east.revive();
  move("reverse", from_east, "east");
  move("promote", from_east, "east");
  EXPECT_EQ(on_east.unread(group), labels(fresh));
  EXPECT_THAT(own_topics(east), ElementsAre(topic));
  EXPECT_EQ(on_east.held(), labels(done + pending + fresh));
}

TEST_F(Topologies, AChainGoesOnFromItsMiddleWhenItsHeadDies) {
  const FlowConfig first_hop = flow("east", "west");
  seed_east();
  start(antipode, {first_hop, flow("west", "north", "forward_mirrors = true")});
  on_north.await_unread(group, pending);
  await_fallback(antipode, first_hop.name, "west", on_east, group);
  east.process().kill();
  move("failover", first_hop, "west");
  const Records fresh = on_west.write(4);
  on_west.commit_past(group, pending);
  on_north.await(done + pending + fresh);
  on_north.await_unread(group, fresh);

  east.revive();
  move("reverse", first_hop, "east");
  move("promote", first_hop, "east");
  move("reverse", first_hop, "west");
  const Records home_again = on_east.write(4);
  EXPECT_EQ(on_east.unread(group), labels(fresh + home_again));
  on_east.commit_past(group, fresh);
  on_north.await(done + pending + fresh + home_again);
  on_north.await_unread(group, home_again);
}

TEST_F(Topologies, TheEndOfAChainTakesOverWithTheGroupsOfItsHead) {
  const FlowConfig second_hop = flow("west", "north", "forward_mirrors = true\ncommit_groups = false");
  seed_east();
  start(antipode, {flow("east", "west"), second_hop});
  on_west.await_unread(group, pending);
  await_fallback(antipode, second_hop.name, "north", on_west, group);
  on_north.await(done + pending);
  antipode.daemon().kill();
  east.process().kill();
  move("failover", second_hop, "north");
  const Records fresh = on_north.write(2);
  EXPECT_EQ(on_north.unread(group), labels(pending + fresh));
}

TEST_F(Topologies, TwoSitesThatBothCallThemselvesHomeMakeNoLoop) {
  const auto pull = [&](Antipode& daemon, const Site& home, const Site& remote) {
    daemon.configure(config_text({{"home", home.bootstrap()}, {"remote", remote.bootstrap()}},
                                 {flow("remote", "home", fmt::format("{}\nforward_mirrors = true", prefixed))}));
    daemon.start();
  };
  seed_east();
  on_west.create();
  const Records western = on_west.write(4);
  pull(antipode, east, west);
  pull(second, west, east);
  east.topic("remote." + topic).await(western);
  west.topic("remote." + topic).await(done + pending);
  stop_and_copy_the_rest(antipode);
  stop_and_copy_the_rest(second);
  for (const Site* site : {&east, &west}) EXPECT_THAT(own_topics(*site), ElementsAre(topic, "remote." + topic));
}

TEST_F(Topologies, OneTopicNameInBothDirectionsIsRefusedWithTheRenameThatWorks) {
  seed_east();
  on_west.create();
  const Records western = on_west.write(4);
  std::vector flows{flow("east", "west"), flow("west", "east")};
  for (FlowConfig& each : flows) each.topics = {topic};
  antipode.configure(config_text({{"east", east.bootstrap()}, {"west", west.bootstrap()}}, flows));
  for (const Arguments& command : {Arguments{"check"}, Arguments{"run", "--until-caught-up"}}) {
    const Finished refused = antipode.run(command);
    EXPECT_NE(refused.status, 0) << command[0];
    EXPECT_THAT(refused.out + refused.err, HasSubstr("{source}.{topic}")) << command[0];
  }
  EXPECT_EQ(on_east.held(), labels(done + pending));
  EXPECT_EQ(on_west.held(), labels(western));

  for (FlowConfig& each : flows) each.extra = prefixed;
  start(antipode, flows);
  west.topic("east." + topic).await(done + pending);
  east.topic("west." + topic).await(western);
}

class RebuiltSource : public Topologies {
 protected:
  RebuiltSource() {
    seed_east();
    start(antipode, {standby});
    on_west.await(done + pending);
    await_fallback(antipode, standby.name, "west", on_east, group);
    antipode.daemon().kill();
    east.process().kill();
  }

  // An empty cluster, with another id, at the old address.
  void rebuild_east() const {
    std::filesystem::remove_all(east.node()->antipode().data_dir());
    east.revive();
  }

  FlowConfig standby = flow("east", "west", "commit_groups = false");
  const std::string first_id = east.admin().cluster_id() + "." + standby.name;
};

TEST_F(RebuiltSource, MakesFailoverAskForTheFlowsIdAndThenWork) {
  rebuild_east();
  const Finished refused = antipode.run({"failover", standby.name, "--to", "west", "--yes"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr(first_id));
  standby.extra += fmt::format("\nid = {:?}", first_id);
  antipode.configure(config_text({{"east", east.bootstrap()}, {"west", west.bootstrap()}}, {standby}));
  move("failover", standby, "west");
  EXPECT_EQ(on_west.unread(group), labels(pending));
}

TEST_F(RebuiltSource, IsNamedAsANewClusterByReverse) {
  move("failover", standby, "west");
  rebuild_east();
  const Finished refused = antipode.run({"reverse", standby.name, "--to", "east", "--yes"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("new cluster"));
  EXPECT_FALSE(on_east.exists());
}

// Each site writes its own topic and has a mirror of the other's. The group reads both, and no command is run.
class ActiveActive : public Topologies {
 protected:
  using Topologies::Topologies;

  void move_the_group_there_and_back() {
    const TopicAt eastern_on_west = west.topic("east." + topic);
    const TopicAt western_on_east = east.topic("west." + topic);
    on_east.create();
    on_west.create();
    start(antipode, {flow("east", "west", prefixed)});
    start(second, {flow("west", "east", prefixed)});
    Records written = on_east.write(10) + on_west.write(10);
    wait_until("both mirrors exist", [&] { return eastern_on_west.exists() && western_on_east.exists(); });
    Records processed = consume_all(east, written.size());

    const Records eastern = on_east.write(4);
    const Records western = on_west.write(4);
    eastern_on_west.await_unread(group, eastern);
    on_west.await_unread(group, western);
    east.process().kill();
    written = written + eastern + western + on_west.write(6);
    processed.append_range(consume_all(west, written.size() - processed.size()));
    EXPECT_THAT(labels(processed), testing::UnorderedElementsAreArray(labels(written)));

    east.revive();
    on_east.drop_filler();
    const Records later_eastern = on_east.write(4);
    const Records later_western = on_west.write(4);
    western_on_east.await_unread(group, later_western);
    on_east.await_unread(group, later_eastern);
    written = written + later_eastern + later_western;
    processed.append_range(consume_all(east, written.size() - processed.size()));
    EXPECT_THAT(labels(processed), testing::UnorderedElementsAreArray(labels(written)));

    eastern_on_west.await_unread(group, {});
    on_west.await_unread(group, {});
    for (const Antipode* daemon : {&antipode, &second}) retry([&] { daemon->must({"status"}); });
  }

 private:
  [[nodiscard]] Records consume_all(const Site& site, std::size_t count) const {
    GroupMember member(site.bootstrap(), group, "^(.*\\.)?" + stem + "\\.orders$");
    Records records = member.consume(count);
    member.commit();
    return records;
  }
};

TEST_F(ActiveActive, AGroupMovesEitherWayAndNeitherSkipsNorRereads) { move_the_group_there_and_back(); }

class ActiveActiveOnKafka : public ActiveActive {
 protected:
  ActiveActiveOnKafka() : ActiveActive(shared_source()) {}
};

TEST_F(ActiveActiveOnKafka, AGroupMovesEitherWayAndNeitherSkipsNorRereads) { move_the_group_there_and_back(); }

}  // namespace
}  // namespace antipode::harness
