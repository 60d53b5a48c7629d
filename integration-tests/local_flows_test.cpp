// Flows from and into local logs.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "integration-tests/harness/local_node.h"
#include "integration-tests/scenario.h"
#include "integration-tests/traffic.h"

namespace antipode::harness {
namespace {

using testing::IsEmpty;

std::vector<std::pair<int, std::int64_t>> places_of(const Records& records) {
  std::vector<std::pair<int, std::int64_t>> places;
  for (const Record& record : records) places.emplace_back(record.partition, record.offset);
  return places;
}

// One Kafka cluster, `east`, and a daemon with local logs.
class LocalScenario : public Scenario {
 protected:
  LocalScenario() : Scenario(shared_source(), shared_source()) {}
  void TearDown() override {
    if (HasFailure()) fmt::print("{}", here.report());
    Scenario::TearDown();
  }

  [[nodiscard]] std::string pulling(const Admin& from, const std::string& extra = "") const {
    return config_text({{"far", from.bootstrap()}}, {{flow, "far", "local", {own_names()}, extra}});
  }
  [[nodiscard]] std::string pushing(const std::string& to) const {
    return config_text({{"far", to}}, {{flow, "local", "far", {own_names()}}});
  }
  void restart_with(const std::string& toml) {
    node.configure(toml);
    EXPECT_EQ(node.broker().stop(), 0);
    node.revive();
  }

  void await_copy(const Admin& from, const Admin& to) const {
    retry([&] {
      const History copy = read_history(to.bootstrap(), topic);
      const auto faults = compare(read_history(from.bootstrap(), topic), copy);
      if (!faults.empty() || copy.committed.empty()) throw Failure("the mirror differs:\n" + describe(faults));
    });
  }

  void await_same_offsets(const Admin& from) const {
    await_copy(from, local);
    EXPECT_EQ(places_of(read_topic(local.bootstrap(), topic)),
              places_of(read_topic(from.bootstrap(), topic, Isolation::read_committed)));
    for (int partition = 0; partition < std::ssize(from.partitions(topic)); ++partition) {
      wait_until("the logs end alike",
                 [&] { return local.end_offset(topic, partition) == from.end_offset(topic, partition); });
    }
  }

  [[nodiscard]] Json flow_status() const { return here.json({"status", flow, "--partitions"}).at("flows").at(0); }
  void await_parked_for(const std::string& cause, int partition = 0) const {
    wait_until("it is parked for " + cause, [&] {
      const Json all = flow_status().at("partitions");
      return partition < std::ssize(all) && all[partition]["state"] == "parked" &&
             all[partition]["problem"]["cause"] == cause;
    });
  }
  void resume(const std::string& how) const { here.must({"resume", flow, "--topic", topic, how}); }
  void await_end(std::int64_t end) const {
    wait_until(fmt::format("the mirror ends at {}", end), [&] { return local.end_offset(topic) == end; });
  }

  LocalNode node;
  const Admin& local = node.admin();
  Antipode& here = node.antipode();
};

class LocalCrashes : public LocalScenario {
 protected:
  // Kills each of `victims` in turn, while records are being copied.
  void crash_under_traffic(const Admin& from, const Admin& to, const std::vector<LocalNode*>& victims) const {
    constexpr int partitions = 3;
    std::mt19937 random(std::random_device{}());
    from.create_topic(topic, {.partitions = partitions});
    Traffic traffic(from.bootstrap(), topic, {.partitions = partitions, .value_bytes = 100}, std::random_device{}());
    wait_until("the mirror exists", [&] { return to.has_topic(topic); });
    for (std::size_t kill = 0; kill < 4; ++kill) {
      const std::int64_t wanted = to.end_offset(topic) + 20;
      wait_until("records arrive", [&] { return to.end_offset(topic) >= wanted; });
      std::this_thread::sleep_for(Duration(random() % 400));
      victims[kill % victims.size()]->crash();
    }
    traffic.finish();
    wait_until("every transaction has its markers", [&] { return !from.has_open_transaction(topic); });
    await_copy(from, to);
  }
};

TEST_F(LocalCrashes, KafkaToLocalLosesRepeatsAndRenumbersNothing) {
  restart_with(pulling(source));
  crash_under_traffic(source, local, {&node});
  await_same_offsets(source);
}

TEST_F(LocalCrashes, LocalToKafkaLosesAndRepeatsNothing) {
  restart_with(pushing(source.bootstrap()));
  crash_under_traffic(local, source, {&node});
}

TEST_F(LocalCrashes, PullingFromAnotherDaemonLosesRepeatsAndRenumbersNothing) {
  LocalNode other;
  restart_with(pulling(other.admin()));
  crash_under_traffic(other.admin(), local, {&node, &other});
  await_same_offsets(other.admin());
}

TEST_F(LocalCrashes, PushingToAnotherDaemonLosesAndRepeatsNothing) {
  LocalNode other;
  restart_with(pushing(other.bootstrap()));
  crash_under_traffic(local, other.admin(), {&node, &other});
}

using IntoLocal = LocalScenario;

TEST_F(IntoLocal, OffsetsAndGroupPositionsStayTheSameAcrossAbortsAndMarkers) {
  source.create_topic(topic);
  Producer producer = transactional_producer();
  for (const Ending ending : {Ending::abort, Ending::commit, Ending::abort, Ending::commit, Ending::abort})
    transact(producer, distinct_records(10), ending);
  restart_with(pulling(source));
  await_same_offsets(source);
  // In an aborted transaction, at a marker, and at the end.
  for (const std::int64_t offset : {25, 43, 55}) {
    source.commit(group, topic, 0, {.offset = offset});
    wait_until("the group follows", [&] { return local.committed(group, topic).value_or(Commit{}).offset == offset; });
    const Json translated = here.json(translate_offset(offset));
    EXPECT_EQ(translated.at("offset"), offset);
    EXPECT_EQ(translated.at("exact"), true);
  }
}

TEST_F(IntoLocal, CompactionHolesKeepTheirOffsets) {
  source.create_topic(topic, eagerly_compacted());
  write_and_compact({{"compression.type", "snappy"}});
  restart_with(pulling(source));
  await_same_offsets(source);
}

TEST_F(IntoLocal, ALateStartAndAnAcceptedLossLeaveGapsAndNoShift) {
  create_with(distinct_records(30));
  restart_with(pulling(source, R"(start = "latest")"));
  await_end(30);
  EXPECT_THAT(read_topic(local.bootstrap(), topic), IsEmpty());

  node.broker().stop();
  write(distinct_records(30));
  source.delete_records_before(topic, 0, 50);
  node.revive();
  await_parked_for("source_expired");
  resume("--accept");
  await_same_offsets(source);
}

TEST_F(IntoLocal, ClientsAreRefusedUntilTheMirrorIsOpenedToThem) {
  create_with(distinct_records(20, {.partitions = 2}), {.partitions = 2});
  restart_with(pulling(source));
  await_same_offsets(source);
  restart_with("");
  const auto write_here = [&] { Producer(local.bootstrap()).write(topic, distinct_records(3)); };
  EXPECT_THAT(write_here, testing::ThrowsMessage<Failure>(HasSubstr("Policy violation")));
  Producer intruder(local.bootstrap(), {{"transactional.id", "intruder"}});
  intruder.begin();
  EXPECT_THROW(intruder.write(topic, distinct_records(1)), Failure);
  const Producer successor(local.bootstrap(), {{"transactional.id", "intruder"}});
  EXPECT_EQ(local.end_offset(topic), 10);

  local.set_topic_config(topic, {{"antipode.writer", "anyone"}});
  write_here();
  write(distinct_records(5));
  restart_with(pulling(source));
  await_parked_for("foreign_data", 0);
  await_parked_for("foreign_data", 1);
  resume("--accept");
  await_end(18);
  EXPECT_EQ(here.json(translate_offset(12)).at("offset"), 15);
  EXPECT_THAT(flow_status().at("warnings").dump(), HasSubstr("3 offsets above"));
  EXPECT_THROW(write_here(), Failure);
}

TEST_F(IntoLocal, AnOversizedRecordParksUntilItIsSkipped) {
  create_with(distinct_records(17, {.value_bytes = 2000}) + distinct_records(1, {.value_bytes = 30'000}) +
              distinct_records(6));
  restart_with(pulling(source, R"(topic_config = { "max.message.bytes" = 20000 })"));
  await_parked_for("record_refused");
  EXPECT_EQ(local.end_offset(topic), 17);
  resume("--accept");
  await_end(24);
  EXPECT_EQ(describe(compare(read_history(source.bootstrap(), topic), read_history(local.bootstrap(), topic),
                             offsets(17, 18))),
            "");
}

TEST_F(IntoLocal, ADeletedMirrorIsCopiedAgainAndARecreatedSourceIsAppended) {
  create_with(distinct_records(20));
  restart_with(pulling(source));
  await_same_offsets(source);
  local.delete_topic(topic);
  await_parked_for("target_changed");
  resume("--restart");
  await_same_offsets(source);

  source.delete_topic(topic);
  create_with(distinct_records(5));
  await_parked_for("source_recreated");
  resume("--restart");
  await_end(25);
  EXPECT_THAT(flow_status().at("warnings").dump(), HasSubstr("20 offsets above"));
}

TEST_F(IntoLocal, CommandsWorkWithAndWithoutADaemon) {
  create_with(distinct_records(20));
  node.broker().stop();
  std::filesystem::remove_all(here.data_dir());
  node.configure(pulling(source, "commit_groups = false"));
  here.must({"check"});
  EXPECT_EQ(here.run({"status"}).status, 1);
  EXPECT_FALSE(std::filesystem::exists(here.data_dir()));

  here.must({"run", "--until-caught-up"});
  source.commit(group, topic, 0, {.offset = 7});
  EXPECT_EQ(flow_status().at("lag_records"), 0);
  EXPECT_EQ(here.json(translate_offset(9)).at("offset"), 9);
  here.must({"translate", flow, "--group", group, "--commit"});
  here.must({"pause", flow});
  write(distinct_records(5));

  node.revive();
  EXPECT_EQ(local.committed(group, topic).value_or(Commit{}).offset, 7);
  wait_until("the daemon runs the flow", [&] { return here.run({"status"}).status == 0; });
  EXPECT_EQ(flow_status().at("lag_records"), 5);
  here.must({"check"});
  here.must({"resume", flow});
  await_same_offsets(source);

  // With a dead worker's heartbeat to wait for, `status` holds the lock for some seconds.
  node.broker().kill();
  const std::jthread command([&] { here.run({"status"}); });
  std::this_thread::sleep_for(500ms);
  node.revive();
}

using FromLocal = LocalScenario;

TEST_F(FromLocal, CommandsWorkWithoutADaemon) {
  local.create_topic(topic);
  Producer(local.bootstrap()).write(topic, distinct_records(20));
  node.broker().stop();
  node.configure(pushing(source.bootstrap()));
  here.must({"check"});
  here.must({"run", "--until-caught-up"});
  EXPECT_EQ(flow_status().at("lag_records"), 0);
  EXPECT_EQ(here.json(translate_offset(9)).at("exact"), true);
  node.revive();
  await_copy(local, source);
}

TEST_F(FromLocal, OneDaemonRunsFlowsInAndOutAndForwardsByName) {
  LocalNode onward;
  create_with(distinct_records(50));
  const std::string own = named("own");
  local.create_topic(own);
  Producer(local.bootstrap()).write(own, distinct_records(5));
  restart_with(config_text({{"far", source.bootstrap()}, {"onward", onward.bootstrap()}},
                           {{flow, "far", "local", {own_names()}},
                            {"back", "local", "far", {own_names()}},
                            {"on", "local", "onward", {topic}}}));
  await_copy(source, onward.admin());
  wait_until("the node's own topic has gone out",
             [&] { return source.has_topic(own) && read_topic(source.bootstrap(), own).size() == 5; });
  EXPECT_EQ(source.end_offset(topic), 50);
  wait_until("every flow is healthy", [&] { return here.run({"status"}).status == 0; });
}

// Retention runs every 30 s, so two nodes share one wait.
TEST(LocalRetention, KeepsOnlyWhatIsUnsent) {
  LocalNode target;
  const auto pushing = [](const std::string& to) {
    return NodeOptions{.extra = config_text({{"far", to}}, {{"up", "local", "far", {"sent.*"}}})};
  };
  const Port nobody;
  LocalNode cut_off(pushing(nobody.address()));
  LocalNode paused(pushing(target.bootstrap()));

  const TopicSpec fleeting{.config = {{"retention.ms", "1"}, {"segment.ms", "1"}}};
  const auto write = [](const LocalNode& node, const std::string& topic) {
    Producer(node.bootstrap()).write(topic, distinct_records(10));
  };
  for (const LocalNode* node : {&cut_off, &paused}) {
    for (const char* topic : {"sent", "unwanted"}) {
      node->admin().create_topic(topic, fleeting);
      write(*node, topic);
    }
  }
  wait_until("the first records are copied", [&] { return read_topic(target.bootstrap(), "sent").size() == 10; });
  paused.antipode().must({"pause", "up"});
  write(paused, "sent");

  for (const LocalNode* node : {&cut_off, &paused})
    wait_until("retention has run", [&] { return node->admin().start_offset("unwanted") == 10; }, 2 * patience);
  EXPECT_EQ(paused.admin().start_offset("sent"), 10);
  EXPECT_EQ(cut_off.admin().start_offset("sent"), 0);
}

}  // namespace
}  // namespace antipode::harness
