#include <nlohmann/json.hpp>

#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

using testing::AllOf;

class Daemon : public Scenario {};

TEST_F(Daemon, UntilCaughtUpCopiesSyncsGroupsAndGoesOnFromThereNextTime) {
  create_with(distinct_records(30, {.partitions = 3}), {.partitions = 4});
  for (const std::int64_t offset : {5, 15}) {
    source.commit(group, topic, 0, {.offset = offset});
    catch_up();
    EXPECT_TRUE(pairing().same_place(0, offset, target_position()));
    write(distinct_records(30, {.partitions = 3}));
  }
  EXPECT_TRUE(target.has_topic("antipode." + source.cluster_id() + "." + flow + ".journal"));
}

TEST_F(Daemon, StopsCleanlyOnSigtermWithAllThatItCopiedJournalled) {
  create_with(distinct_records(30));
  antipode.start();
  await_mirrored();
  EXPECT_EQ(antipode.daemon().stop(), 0);
  expect_exact_translations(elsewhere);
}

TEST_F(Daemon, RefusesADataDirThatAnotherDaemonHas) {
  create_with(distinct_records(5));
  antipode.start();
  await_mirrored();
  const Finished second = elsewhere.run({"run", "--data-dir", antipode.data_dir()});
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, HasSubstr(antipode.data_dir().string()));
  write(distinct_records(5));
  await_mirrored();
}

class Check : public Scenario {};

TEST_F(Check, NamesTheRuleBehindEveryChoiceAndWritesNothing) {
  for (const char* name : {"orders", "billing.internal", "join-repartition"}) source.create_topic(named(name));
  for (const char* name : {"billing", "tmp-1"}) source.commit(named(name), topic, 0, {.offset = 0});
  configure("rename = \"dr.{topic}\"\nexclude_groups = [\".*tmp-.*\"]", {own_names(), "misspelt"});
  const Json report = antipode.json({"check"});
  EXPECT_EQ(report.at("ok"), true);
  const Json plan = entry(report.at("flows"), "name", flow);
  EXPECT_NE(plan.at("guarantee").get<std::string>(), "");
  EXPECT_THAT(plan.at("warnings").dump(), HasSubstr("misspelt"));

  const auto expect_choice = [&](const char* list, const char* name, const char* verdict, bool chosen,
                                 const std::string& rule) {
    const Json choice = entry(plan.at(list), "name", named(name));
    EXPECT_EQ(choice.at(verdict), chosen) << choice;
    EXPECT_THAT(choice.at("reason").get<std::string>(), HasSubstr(rule));
  };
  expect_choice("topics", "billing.internal", "mirrored", true, own_names());
  expect_choice("topics", "join-repartition", "mirrored", false, ".*-repartition");
  expect_choice("groups", "billing", "synced", true, ".*");
  expect_choice("groups", "tmp-1", "synced", false, ".*tmp-.*");
  EXPECT_EQ(entry(plan.at("topics"), "name", topic).at("target_topic"), "dr." + topic);

  const Finished text = antipode.run({"check"});
  EXPECT_EQ(text.status, 0);
  EXPECT_THAT(text.out, AllOf(HasSubstr(topic), HasSubstr(".*-repartition")));
  for (const auto& [name, partitions] : target.topics()) EXPECT_THAT(name, testing::Not(HasSubstr(flow + ".")));
}

TEST_F(Check, NamesAnUnreachableSourceUnlessOffline) {
  const Port nobody;
  configure_source_address(nobody.address());
  antipode.must({"check", "--offline"});
  const Finished finished = antipode.run({"check", "--json"});
  EXPECT_EQ(finished.status, 1);
  const Json report = Json::parse(finished.out);
  EXPECT_EQ(report.at("ok"), false);
  EXPECT_THAT(entry(report.at("flows").at(0).at("problems"), "cause", "source_unreachable").dump(),
              HasSubstr(nobody.address()));
}

TEST_F(Check, FailsForMoreReplicasThanTheTargetHasBrokers) {
  source.create_topic(topic);
  configure("replication_factor = 3");
  const Finished finished = antipode.run({"check"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.out + finished.err, HasSubstr("replication_factor"));
}

class Status : public Scenario {
 protected:
  void await_lag(const Json& lag) const {
    wait_until("the lag is " + lag.dump(), [&] { return status().at("lag_records") == lag; }, 2 * patience);
  }
};

TEST_F(Status, DescribesAHealthyFlow) {
  create_with(distinct_records(20, {.partitions = 2}), {.partitions = 2});
  source.commit(group, topic, 0, {.offset = 5});
  antipode.start();
  await_position(5);
  await_group_state("exact");
  await_lag(0);
  const Json brief = antipode.json({"status"}).at("flows").at(0);
  EXPECT_EQ(brief.at("healthy"), true);
  EXPECT_EQ(brief.at("worker_alive"), true);
  EXPECT_EQ(brief.at("problems"), Json::array());
  EXPECT_FALSE(brief.contains("partitions") || brief.contains("groups"));
  const Json described{{"name", topic},        {"source", "east"},      {"target", "west"},
                       {"phase", "mirroring"}, {"target_topic", topic}, {"source_deleted", false}};
  EXPECT_EQ(brief.at("topics"), Json::array({described}));
  const Json partition = partition_status(1);
  const Json wanted{
      {"state", "copying"}, {"source_position", 10}, {"source_end", 10}, {"lag_records", 0}, {"problem", nullptr}};
  for (const auto& [key, value] : wanted.items()) EXPECT_EQ(partition.at(key), value) << key;
  EXPECT_TRUE(group_status().at("synced_seconds_ago").is_number());

  const Finished text = antipode.run({"status", "--partitions", "--groups"});
  EXPECT_EQ(text.status, 0);
  EXPECT_THAT(text.out, AllOf(HasSubstr(topic), HasSubstr(group), HasSubstr("exact")));
  wait_until("another machine sees the worker", [&] { return elsewhere.run({"status"}).status == 0; });
}

TEST_F(Status, WithNoDaemonIsUnhealthyButCompleteEvenFromAnEmptyDataDir) {
  create_with(distinct_records(20));
  catch_up();
  write(distinct_records(7, {.timestamp_ms = now_ms()}));
  for (const Antipode* asked : {&antipode, &elsewhere}) {
    EXPECT_EQ(asked->run({"status"}).status, 1);
    const Json found = asked->json({"status", "--partitions"}).at("flows").at(0);
    EXPECT_EQ(found.at("worker_alive"), false);
    EXPECT_EQ(found.at("healthy"), false);
    EXPECT_EQ(found.at("lag_records"), 7);
    EXPECT_EQ(found.at("partitions").at(0).at("source_position"), 20);
  }
}

TEST_F(Status, IsUnhealthyWithUnknownLagWhenTheSourcesAddressIsMistyped) {
  const Port nobody;
  configure_source_address(nobody.address());
  antipode.start();
  retry([&] { std::ignore = entry(status().at("problems"), "cause", "source_unreachable"); });
  EXPECT_TRUE(status().at("lag_records").is_null());
  EXPECT_EQ(antipode.run({"status"}).status, 1);
  EXPECT_EQ(antipode.daemon().stop(), 0);
}

TEST_F(Status, FindsAWorkerThatRestartedWithoutItsSourceOnlyIfItHadRunOnThatHost) {
  create_with(distinct_records(10));
  catch_up();
  const Port nobody;
  configure_source_address(nobody.address());
  elsewhere.start();
  EXPECT_EQ(status().at("worker_alive"), false);
  antipode.start();
  wait_until("the daemon runs the flow", [&] { return status().at("worker_alive") == true; });
}

TEST_F(Status, HasNoLagToShowWhileTheSourceIsAway) {
  create_with(distinct_records(10));
  antipode.start();
  await_mirrored();
  east->broker().kill();
  await_lag(nullptr);
  EXPECT_TRUE(status().at("lag_seconds").is_null());
  EXPECT_EQ(status().at("healthy"), false);
  east->revive();
  await_lag(0);
  await_healthy();
}

TEST_F(Status, ShowsLagRisingWhileTheTargetIsBlocked) {
  create_with(distinct_records(10));
  antipode.start();
  await_mirrored();
  await_lag(0);
  west->broker().freeze();
  for (const int lag : {100, 200}) {
    write(distinct_records(100));
    await_lag(lag);
  }
  wait_until("the flow is unhealthy", [&] { return status().at("healthy") == false; }, 3 * patience);
  EXPECT_GT(status().at("lag_seconds").get<double>(), 0);
  west->revive();
  await_mirrored();
  await_healthy();
}

class Pause : public Scenario {
 protected:
  void SetUp() override {
    for (const std::string& name : {topic, other})
      create_with(distinct_records(4, {.partitions = 2}), {.partitions = 2}, name);
    antipode.start();
    await_mirrored();
    await_mirrored({.topic = other});
  }

  void command(const char* verb, const Arguments& scope) const {
    Arguments arguments{verb, flow};
    arguments.append_range(scope);
    antipode.must(arguments);
  }

  void write_everywhere() const {
    for (const std::string& name : {topic, other}) write(distinct_records(4, {.partitions = 2}), name);
  }

  void restart_without_data_dir() {
    antipode.daemon().kill();
    std::filesystem::remove_all(antipode.data_dir());
    antipode.start();
  }

  // Shows that `held` stays behind, also after a restart, and arrives on resuming.
  void expect_to_hold_back(const Arguments& scope, const Missing& held) {
    command("pause", scope);
    for (int round = 0; round < 2; ++round) {
      if (round == 1) restart_without_data_dir();
      write_everywhere();
      await_mirrored({.topic = other});
      await_mirrored({.missing = held});
      await_healthy();
      EXPECT_EQ(partition_status(1).at("state"), "paused");
    }
    command("resume", scope);
    await_mirrored();
  }

  const std::string other = named("other");
};

TEST_F(Pause, HoldsBackOnePartition) {
  expect_to_hold_back({"--topic", topic, "--partition", "1"}, offsets(2, 100, 1));
}

TEST_F(Pause, HoldsBackOneTopic) {
  expect_to_hold_back({"--topic", topic}, [](const Record& record) { return record.offset >= 2; });
}

TEST_F(Pause, HoldsBackTheWholeFlowAndWorksWithNoDaemon) {
  command("pause", {});
  write_everywhere();
  restart_without_data_dir();
  await_healthy();
  EXPECT_EQ(entry(status().at("topics"), "name", other).at("phase"), "paused");
  EXPECT_EQ(antipode.daemon().stop(), 0);
  EXPECT_EQ(records_on_target() + records_on_target(other), 8);
  command("resume", {});
  catch_up();
  expect_mirrored();
  expect_mirrored({.topic = other});
}

TEST_F(Pause, IsObeyedWhenGivenOnAnotherMachine) {
  elsewhere.must({"pause", flow, "--topic", topic});
  write_everywhere();
  await_mirrored({.topic = other});
  EXPECT_EQ(records_on_target(), 4);
  elsewhere.must({"resume", flow, "--topic", topic});
  await_mirrored();
}

}  // namespace
}  // namespace antipode::harness
