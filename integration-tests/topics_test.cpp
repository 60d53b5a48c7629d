#include <fmt/chrono.h>

#include <nlohmann/json.hpp>

#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

using testing::Contains;
using testing::IsSupersetOf;
using testing::Pair;

class Topics : public Scenario {
 protected:
  void await_target_config(const Properties& wanted) const {
    wait_until("the target's settings follow",
               [&] { return testing::Value(target.topic_config(topic), IsSupersetOf(wanted)); });
  }
};

TEST_F(Topics, AreFoundAndGrownWhileRunning) {
  create_with(distinct_records(4, {.partitions = 2}), {.partitions = 2});
  antipode.start();
  await_mirrored();
  create_with(distinct_records(9, {.partitions = 3}), {.partitions = 3}, named("late"));
  source.grow_topic(topic, 5);
  write(distinct_records(10, {.partitions = 5}));
  await_mirrored({.topic = named("late")});
  await_mirrored();
  EXPECT_EQ(target.partitions(named("late")).size(), 3);
  EXPECT_EQ(target.partitions(topic).size(), 5);
}

TEST_F(Topics, AreCreatedWithTheSourcesSettingsInheritedOnesToo) {
  const Properties own{{"cleanup.policy", "compact,delete"},
                       {"retention.bytes", "5000000000"},
                       {"delete.retention.ms", "7200000"},
                       {"min.compaction.lag.ms", "60000"},
                       {"max.compaction.lag.ms", "90000000"},
                       {"min.cleanable.dirty.ratio", "0.25"},
                       {"max.message.bytes", "2000000"},
                       {"segment.bytes", "50000000"},
                       {"segment.ms", "3600000"}};
  TopicSpec spec{.config = own};
  spec.config.insert({{"compression.type", "zstd"}, {"unclean.leader.election.enable", "true"}});
  source.create_topic(topic, spec);
  catch_up();
  const Properties config = target.topic_config(topic);
  EXPECT_THAT(config, IsSupersetOf(own));
  EXPECT_THAT(config, IsSupersetOf(Properties{{"retention.ms", std::to_string(source_retention_ms)},
                                              {"message.timestamp.type", "CreateTime"},
                                              {"compression.type", "producer"},
                                              {"unclean.leader.election.enable", "false"}}));
}

// Under the target's default of deleting after a week, these records would be lost on arrival.
TEST_F(Topics, HaveTheirFinalSettingsFromTheMomentTheyExist) {
  create_with(distinct_records(20, {.timestamp_ms = now_ms() - (400 * day_ms)}),
              {.config = {{"cleanup.policy", "compact"}}});
  antipode.start();
  Properties first_seen;
  retry([&] { first_seen = target.topic_config(topic); });
  await_mirrored();
  EXPECT_THAT(first_seen, Contains(Pair("cleanup.policy", "compact")));
  EXPECT_EQ(target.topic_config(topic), first_seen);
}

TEST_F(Topics, FollowChangedSettingsExceptThoseOverriddenExcludedOrNotOurs) {
  create_with(distinct_records(1), {.config = {{"segment.ms", "1111111"}}});
  configure("topic_config = { \"retention.ms\" = 86400000 }\nexclude_topic_config = [\"segment.ms\"]");
  antipode.start();
  await_mirrored();
  EXPECT_NE(target.topic_config(topic).at("segment.ms"), "1111111");
  target.set_topic_config(topic,
                          {{"flush.messages", "5000"}, {"segment.ms", "2222222"}, {"max.message.bytes", "5555"}});
  source.set_topic_config(
      topic, {{"retention.bytes", "9000000000"}, {"retention.ms", "999999999"}, {"segment.ms", "3333333"}});
  await_target_config(
      {{"retention.bytes", "9000000000"}, {"max.message.bytes", source.topic_config(topic).at("max.message.bytes")}});
  EXPECT_THAT(
      target.topic_config(topic),
      IsSupersetOf(Properties{{"retention.ms", "86400000"}, {"segment.ms", "2222222"}, {"flush.messages", "5000"}}));
}

TEST_F(Topics, AreRenamedForRecordsGroupsAndTranslations) {
  create_with(distinct_records(10));
  source.commit(group, topic, 0, {.offset = 4});
  configure(R"(rename = "{source}.{topic}")");
  catch_up();
  const std::string mirror = "east." + topic;
  expect_mirrored({.as = mirror});
  EXPECT_FALSE(target.has_topic(topic));
  EXPECT_EQ(target.committed(group, mirror).value().offset, read_topic(west->bootstrap(), mirror).at(4).offset);
  EXPECT_EQ(antipode.json(translate_offset(4)).at("topic"), mirror);
}

TEST_F(Topics, AreChosenByWholeNameWithAnExactNameBeatingAnExclusion) {
  const std::vector<std::string> chosen{named("billing.internal"), named("tmp-wanted"), named("x-repartition")};
  const std::vector<std::string> left{named("tmp-1"), "not-" + topic};
  for (const auto* names : {&chosen, &left}) {
    for (const std::string& name : *names) create_with(distinct_records(2), {}, name);
  }
  configure(R"(exclude_topics = [".*tmp-.*"])", {own_names(), named("tmp-wanted")});
  catch_up();
  for (const std::string& name : chosen) expect_mirrored({.topic = name});
  for (const std::string& name : left) EXPECT_FALSE(target.has_topic(name)) << name;
}

TEST_F(Topics, StartAtTheLatestOnlyInPartitionsThatExistedAtFirstStart) {
  create_with(distinct_records(10));
  configure(R"(start = "latest")");
  catch_up();
  source.grow_topic(topic, 2);
  write(distinct_records(10, {.partitions = 2}));
  create_with(distinct_records(5), {}, named("late"));
  std::filesystem::remove_all(antipode.data_dir());
  catch_up();
  expect_mirrored({.missing = offsets(0, 10)});
  expect_mirrored({.topic = named("late")});
}

TEST_F(Topics, StartAtADateTimeEvenInsideABatch) {
  const auto start = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now() - 1h);
  const std::int64_t start_ms = Duration(start.time_since_epoch()).count();
  Records records =
      distinct_records(10, {.timestamp_ms = start_ms - 1}) + distinct_records(10, {.timestamp_ms = start_ms});
  records.push_back({.partition = 1, .value = "all before the start", .timestamp_ms = start_ms - 1});
  create_with(records, {.partitions = 2});
  configure(fmt::format("start = {:%FT%T}Z", start));
  catch_up();
  expect_mirrored({.missing = [&](const Record& record) { return record.timestamp_ms < start_ms; }});
}

TEST_F(Topics, StartAtTheFirstRetainedRecordWithoutReportingALoss) {
  create_with(distinct_records(20));
  source.delete_records_before(topic, 0, 7);
  catch_up();
  expect_exact_translations();
  EXPECT_EQ(status().at("incidents"), Json::array());
}

TEST_F(Topics, KeepTheirMirrorWhenTheSourceIsDeleted) {
  create_with(distinct_records(10));
  antipode.start();
  await_mirrored();
  const History before = read_history(east->bootstrap(), topic);
  source.delete_topic(topic);
  // By the time that it has found the new topic, it has missed the old one.
  create_with(distinct_records(1), {}, named("later"));
  await_mirrored({.topic = named("later")});
  EXPECT_EQ(describe(compare(before, read_history(west->bootstrap(), topic))), "");
}

TEST_F(Topics, AdoptAnEmptyTopicOnTheTarget) {
  create_with(distinct_records(9, {.partitions = 3}), {.partitions = 3, .config = {{"retention.ms", "-1"}}});
  target.create_topic(topic);
  catch_up();
  expect_mirrored();
  EXPECT_EQ(target.topic_config(topic).at("retention.ms"), "-1");
}

// Patterns that match everything need clusters with nothing else on them.
class Loops : public Scenario {
 protected:
  Loops() : Scenario(new_cluster({.version = source_version()}), new_cluster({.version = target_version()})) {}

  void start_both_ways(const std::string& extra) {
    configure_flows({{.name = flow, .topics = {".*"}, .extra = extra},
                     {.name = "back", .source = "west", .target = "east", .topics = {".*"}, .extra = extra}});
    antipode.start();
  }

  // A flow that has found a newer topic has also considered every older one.
  void let_both_flows_look(const std::string& on_west, const std::string& on_east) const {
    create_with(distinct_records(1), {}, "late-east");
    create_on_west("late-west");
    await_mirrored({.topic = "late-east", .as = on_west});
    await_mirrored({.topic = "late-west", .as = on_east, .backwards = true});
  }

  void create_on_west(const std::string& name) const {
    target.create_topic(name);
    Producer(west->bootstrap()).write(name, distinct_records(10));
  }

  static std::vector<std::string> user_topics(const Admin& cluster) {
    std::vector<std::string> names;
    for (const auto& [name, partitions] : cluster.topics()) {
      if (name.starts_with("__") || name.starts_with("antipode.")) continue;
      names.push_back(name);
    }
    return names;
  }
};

TEST_F(Loops, NeitherRecordsNorPositionsReturnWhenNamesAreKept) {
  create_with(distinct_records(100));
  create_on_west("stock");
  source.commit(group, topic, 0, {.offset = 30});
  start_both_ways("");
  await_position(30);
  await_mirrored({.topic = "stock", .backwards = true});

  target.commit(group, topic, 0, {.offset = 80});
  let_both_flows_look("late-east", "late-west");
  target.commit("stock-readers", "stock", 0, {.offset = 5});
  wait_until("west's groups have been synced", [&] { return source.committed("stock-readers", "stock").has_value(); });
  EXPECT_EQ(source.committed(group, topic).value().offset, 30);
  EXPECT_EQ(source.end_offset(topic), 100);
  EXPECT_EQ(target.end_offset("stock"), 10);
  EXPECT_FALSE(source.has_topic("antipode." + source.cluster_id() + "." + flow + ".journal"));
  antipode.must({"status"});
}

TEST_F(Loops, NothingReturnsWhenNamesArePrefixed) {
  create_with(distinct_records(10), {}, "orders");
  create_on_west("orders");
  start_both_ways("rename = \"{source}.{topic}\"\nforward_mirrors = true");
  await_mirrored({.topic = "orders", .as = "east.orders"});
  await_mirrored({.topic = "orders", .as = "west.orders", .backwards = true});
  let_both_flows_look("east.late-east", "west.late-west");
  EXPECT_THAT(user_topics(source), testing::ElementsAre("late-east", "orders", "west.late-west", "west.orders"));
  EXPECT_THAT(user_topics(target), testing::ElementsAre("east.late-east", "east.orders", "late-west", "orders"));
}

TEST_F(Topics, ThatAreMirrorsGoOnDownAChainOnlyWithForwardMirrors) {
  KafkaCluster north({.version = target_version()});
  create_with(distinct_records(10));
  catch_up();
  north.wait_until_ready();
  const auto run_second_hop = [&](const std::string& extra) {
    elsewhere.configure(
        config_text({{"west", west->bootstrap()}, {"north", north.bootstrap()}},
                    {{.name = "on", .source = "west", .target = "north", .topics = {own_names()}, .extra = extra}}));
    elsewhere.must({"run", "--until-caught-up"});
  };
  run_second_hop("");
  EXPECT_FALSE(north.admin().has_topic(topic));
  run_second_hop("forward_mirrors = true");
  EXPECT_EQ(describe(compare(read_history(east->bootstrap(), topic), read_history(north.bootstrap(), topic))), "");
}

}  // namespace
}  // namespace antipode::harness
