// What only the librdkafka transport has. The suites that all transports share are in copying_test.cpp and
// crashes_test.cpp.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <sstream>

#include "integration-tests/harness/segments.h"
#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

using testing::AllOf;
using testing::Each;
using testing::Field;
using testing::IsEmpty;
using testing::Not;

// The most clients that moved records within one second, by librdkafka's own statistics in the daemon's log.
std::size_t most_busy_at_once(const std::string& log) {
  std::map<std::string, std::int64_t> moved;
  std::map<std::int64_t, std::set<std::string>> busy;
  std::size_t most = 0;
  std::istringstream lines(log.substr(0, log.rfind('\n')));
  for (std::string line; std::getline(lines, line);) {
    if (!line.contains("librdkafka statistics")) continue;
    const Json statistics = Json::parse(line.substr(line.find('{')));
    const std::string client = statistics.at("client_id");
    const std::int64_t records = statistics.at(statistics.at("type") == "consumer" ? "rxmsgs" : "txmsgs");
    std::set<std::string>& then = busy[statistics.at("time")];
    // A producer's count has its checkpoints too.
    if (records > std::exchange(moved[client], records) + 5) then.insert(client);
    most = std::max(most, then.size());
  }
  return most;
}

class Pools : public Scenario {
 protected:
  explicit Pools(ClusterHandle to = shared_target())
      : Scenario(shared_source(), std::move(to), Transport::librdkafka) {}

  [[nodiscard]] std::string prefix() const { return fmt::format("antipode.{}.{}", source.cluster_id(), flow); }
  [[nodiscard]] std::string guarantee() const { return antipode.json({"check"}).at("flows").at(0).at("guarantee"); }
  [[nodiscard]] Producer transacting_on_target(const std::string& id) const {
    return Producer(west->bootstrap(), {{"transactional.id", id}});
  }
};

TEST_F(Pools, HaveSeveralConsumersAndProducersBusyAtOnce) {
  east_keys = west_keys = "transport = 'librdkafka'\npool_size = 3\nlibrdkafka = { 'statistics.interval.ms' = 500 }";
  configure("");
  source.create_topic(topic, {.partitions = 6});
  antipode.start();
  Producer producer(east->bootstrap());
  wait_until("all six are busy", [&] {
    producer.write(topic, distinct_records(300, {.partitions = 6}));
    return most_busy_at_once(antipode.log()) >= 6;
  });
  EXPECT_EQ(most_busy_at_once(antipode.log()), 6);
  await_mirrored();
}

TEST_F(Pools, KeepBytesTimesAndCodecAndServeEveryDailyCommand) {
  source.create_topic(topic, {.partitions = 3});
  write(distinct_records(600, {.partitions = 3, .value_bytes = 300}) + awkward_records(3), topic,
        {{"compression.type", "zstd"}, {"linger.ms", "200"}});
  Producer producer = transactional_producer();
  for (const Ending ending : {Ending::commit, Ending::abort}) transact(producer, distinct_records(5), ending);
  source.commit(group, topic, 0, {.offset = source.end_offset(topic)});
  EXPECT_THAT(guarantee(), HasSubstr("for read_committed readers"));
  antipode.start();
  await_mirrored();
  EXPECT_EQ(stored_batches(west->partition_folder(topic, 1)).front().codec, "zstd");
  wait_until("the group has no lag", [&] { return target_position() == target.end_offset(topic); });
  await_healthy();

  antipode.must({"pause", flow});
  write(distinct_records(10));
  wait_until("the lag shows", [&] { return status().at("lag_records") == 10; });
  antipode.must({"resume", flow});
  await_mirrored();
  EXPECT_EQ(antipode.daemon().stop(), 0);
  expect_exact_translations(elsewhere);
}

TEST_F(Pools, AreNeitherHeldUpNorMisledByTheOpenTransactionOfADeadWorker) {
  mirror_may_abort = true;
  create_with(distinct_records(10));
  antipode.start();
  await_mirrored();
  await_healthy();
  antipode.daemon().kill();
  write(distinct_records(10));
  Producer dead = transacting_on_target(prefix() + ".pool.1");
  dead.begin();
  dead.write(topic, distinct_records(5));
  dead.write(prefix() + ".journal", {{.key = "no reader could take this", .value = "if it counted"}});

  elsewhere.must({"pause", flow});
  elsewhere.must({"resume", flow});
  EXPECT_EQ(elsewhere.json(translate_offset(15)).at("exact"), false);
  // The successor has no producer of that number.
  west_keys = "transport = 'librdkafka'\npool_size = 1";
  configure("");
  catch_up();
  EXPECT_FALSE(target.has_open_transaction(topic));
  expect_exact_translations(elsewhere);
}

TEST_F(Pools, ParkForAStrangersCommittedTransaction) {
  create_with(distinct_records(10));
  catch_up();
  Producer stranger = transacting_on_target(named("stranger"));
  stranger.begin();
  stranger.write(topic, distinct_records(1));
  stranger.commit();
  write(distinct_records(10));
  antipode.start();
  EXPECT_THAT(await_parked("foreign_data"), HasSubstr("offset 11"));
  EXPECT_EQ(records_on_target(), 11);
}

TEST_F(Pools, ParkForAStrangersOpenTransactionAndLeaveItOpen) {
  create_with(distinct_records(10));
  catch_up();
  Producer stranger = transacting_on_target(named("stranger"));
  stranger.begin();
  stranger.write(topic, distinct_records(1));
  antipode.start();
  EXPECT_THAT(await_parked("foreign_data"), HasSubstr("offset 11"));
  EXPECT_THAT(antipode.log(), HasSubstr("any of ours there is now aborted"));
  EXPECT_TRUE(target.has_open_transaction(topic));
  stranger.abort();
  mirror_may_abort = true;
  wait_until("the stranger's marker is written", [&] { return !target.has_open_transaction(topic); });
  antipode.must({"resume", flow, "--topic", topic});
  write(distinct_records(10));
  await_mirrored();
}

TEST(PoolProperties, ThatLibrdkafkaRefusesAreNamedBeforeAnythingConnects) {
  const Port nobody;
  const Antipode antipode;
  for (const auto& [property, complaint] : Properties{{"'linger.mss' = 5", "linger.mss"},
                                                      {"'compression.type' = 'brotli'", "brotli"},
                                                      {"'max.in.flight' = 6", "max.in.flight"}}) {
    antipode.configure(config_text({{"west", nobody.address()}}, {}) + transport_keys(Transport::librdkafka) +
                       fmt::format("librdkafka = {{ {} }}\n", property) +
                       config_text({{"east", nobody.address()}}, {{.name = "dr", .topics = {"orders"}}}));
    for (const Arguments& command : {Arguments{"run"}, Arguments{"check"}, Arguments{"check", "--offline"}}) {
      const Finished finished = antipode.run(command);
      EXPECT_EQ(finished.status, 2);
      EXPECT_THAT(finished.err, AllOf(HasSubstr("[clusters.west.librdkafka]"), HasSubstr(complaint)));
    }
  }
}

class DeniedTopic : public Pools {
 protected:
  DeniedTopic()
      : Pools(new_cluster(
            {.properties = {{"authorizer.class.name", "org.apache.kafka.metadata.authorizer.StandardAuthorizer"},
                            {"allow.everyone.if.no.acl.found", "true"}}})) {
    mirror_may_abort = true;
  }

  void add_acl(const std::string& kind, const std::string& operation) const {
    output_of(java_command(default_kafka_version, frugal_jvm_flags(),
                           {"org.apache.kafka.tools.AclCommand", "--bootstrap-server", west->bootstrap(), "--add",
                            "--topic", topic, kind, "User:*", "--operation", operation}));
  }
};

TEST_F(DeniedTopic, IsNamedAndHoldsUpNoOtherTopicOfItsProducer) {
  west_keys = "transport = 'librdkafka'\npool_size = 1";
  configure("");
  create_with(distinct_records(5));
  create_with(distinct_records(5), {}, named("stock"));
  catch_up();
  add_acl("--allow-principal", "All");
  add_acl("--deny-principal", "Write");
  write(distinct_records(5));
  write(distinct_records(5), named("stock"));
  antipode.start();
  await_mirrored({.topic = named("stock")});
  wait_until("status names the denial", [&] {
    const Json problem = partition_status().at("problem");
    return problem.is_object() && problem.at("cause") == "not_authorized";
  });
  write(distinct_records(5), named("stock"));
  await_mirrored({.topic = named("stock")});
  EXPECT_EQ(records_on_target(), 5);
}

// Apache Kafka, under a cluster id like Redpanda's.
class RedpandaId : public Pools {
 protected:
  RedpandaId() : Pools(cluster()) { mirror_may_abort = true; }

  static ClusterHandle cluster() {
    static const ClusterHandle lookalike =
        new_cluster({.properties = {{"cluster.id", "redpanda.5f0c7a52-1f0e-4a43-9c7e-3d1b6f2a8e94"}}});
    return lookalike;
  }
};

TEST_F(RedpandaId, IsNeverWrittenDirectly) {
  create_with(distinct_records(10));
  west_keys = "";
  configure("");
  const auto topics = std::ranges::to<std::vector>(std::views::keys(target.topics()));
  for (const Arguments& command : {Arguments{"check"}, Arguments{"pause", flow}}) {
    const Finished finished = antipode.run(command);
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.out + finished.err, AllOf(HasSubstr("Redpanda"), HasSubstr(R"(transport = "librdkafka")")));
  }
  antipode.start();
  wait_until("the daemon has refused", [&] { return antipode.log().contains("Redpanda"); });
  EXPECT_EQ(std::ranges::to<std::vector>(std::views::keys(target.topics())), topics);
}

TEST_F(RedpandaId, GetsNoFenceAndNoRecordOutsideATransaction) {
  source.create_topic(topic);
  for (int run = 0; run < 2; ++run) {
    write(distinct_records(10));
    antipode.start();
    await_mirrored();
    antipode.daemon().kill();
  }
  antipode.must({"check"});
  EXPECT_THAT(stored_batches(west->partition_folder(topic, 0)),
              AllOf(Not(IsEmpty()), Each(Field(&StoredBatch::transactional, true))));
  std::string ids;
  for (const Record& record : read_topic(west->bootstrap(), "__transaction_state")) ids += record.key.value_or("");
  EXPECT_THAT(ids, AllOf(HasSubstr(prefix() + ".pool."), Not(HasSubstr(".fence"))));
}

}  // namespace
}  // namespace antipode::harness
