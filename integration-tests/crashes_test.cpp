#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "integration-tests/harness/api_hider.h"
#include "integration-tests/scenario.h"
#include "integration-tests/traffic.h"

namespace antipode::harness {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Each;
using testing::Field;
using testing::IsEmpty;
using testing::Not;

constexpr int partitions = 3;

// ANTIPODE_SEED repeats a run's choices, though not its timing.
std::uint32_t choose_seed() {
  const auto seed = std::stoul(environment_or("ANTIPODE_SEED", std::to_string(std::random_device()())));
  fmt::print("ANTIPODE_SEED={}\n", seed);
  return static_cast<std::uint32_t>(seed);
}

class UnderTraffic : public Scenario {
 protected:
  UnderTraffic(ClusterHandle from, ClusterHandle to, Transport chosen = default_transport())
      : Scenario(std::move(from), std::move(to), chosen) {
    mirror_may_abort = chosen == Transport::librdkafka;
  }

  // Brokers sweep producers every 500 ms, and a month-old batch makes them forget its producer at the next sweep.
  enum class Age : std::uint8_t { fresh, month_old };
  enum class DataDir : std::uint8_t { kept, deleted };

  void start_traffic(Age age) {
    source.create_topic(
        topic, {.partitions = partitions, .replication_factor = east->size(), .config = {{"retention.ms", "-1"}}});
    const std::int64_t timestamp_ms = age == Age::fresh ? 0 : now_ms() - (30 * day_ms);
    traffic_.emplace(east->bootstrap(), topic,
                     Shape{.partitions = partitions, .value_bytes = 100, .timestamp_ms = timestamp_ms}, seed_);
  }

  void sleep_up_to(Duration longest) { std::this_thread::sleep_for(Duration(random_() % longest.count())); }

  // The margin is more than the markers of takeovers could explain.
  void await_progress() const {
    wait_until("the mirror exists", [&] { return target.has_topic(topic); });
    const std::int64_t wanted = target.end_offset(topic) + 20;
    wait_until("records arrive", [&] { return target.end_offset(topic) >= wanted; }, 2 * patience);
  }

  // Two kills in three land while it copies, and the third while it starts and recovers.
  void kill_at_random(int times, DataDir data_dir = DataDir::kept) {
    for (int kill = 0; kill < times; ++kill) {
      antipode.start();
      if (kill % 3 != 1) await_progress();
      sleep_up_to(400ms);
      if (!antipode.daemon().running()) throw Failure("the daemon ended by itself");
      antipode.daemon().kill();
      if (data_dir == DataDir::deleted) std::filesystem::remove_all(antipode.data_dir());
      sleep_up_to(600ms);
    }
  }

  // One daemon rides out a clean restart. The next is killed with the broker, its requests in doubt.
  void restart_broker_twice(KafkaCluster& cluster, int broker) {
    antipode.start();
    await_progress();
    cluster.broker(broker).stop(2 * patience);
    cluster.revive();
    await_progress();
    sleep_up_to(300ms);
    cluster.broker(broker).kill();
    sleep_up_to(300ms);
    antipode.daemon().kill();
    antipode.start();
    cluster.revive();
    await_progress();
    antipode.daemon().kill();
  }

  void finish_traffic() {
    traffic_->finish();
    wait_for_markers();
  }

  void expect_everything_once() {
    finish_traffic();
    catch_up();
    expect_mirrored();
    expect_exact_translations();
  }

 private:
  std::uint32_t seed_ = choose_seed();
  std::mt19937 random_{seed_};
  std::optional<Traffic> traffic_;
};

class Crashes : public UnderTraffic, public testing::WithParamInterface<Transport> {
 protected:
  Crashes()
      : UnderTraffic(shared_source(), GetParam() == Transport::local ? shared_source() : shared_target(), GetParam()) {}
};

TEST_P(Crashes, LoseAndRepeatNothing) {
  start_traffic(Age::fresh);
  kill_at_random(8);
  expect_everything_once();
}

TEST_P(Crashes, LoseAndRepeatNothingWithMonthOldTimestamps) {
  start_traffic(Age::month_old);
  kill_at_random(8);
  expect_everything_once();
}

TEST_P(Crashes, LoseAndRepeatNothingWithTheDataDirDeleted) {
  start_traffic(Age::month_old);
  kill_at_random(6, DataDir::deleted);
  expect_everything_once();
}

TEST_P(Crashes, LoseAndRepeatNothingWhenTheSourceRestarts) {
  start_traffic(Age::fresh);
  restart_broker_twice(*east, 0);
  expect_everything_once();
}

INSTANTIATE_TEST_SUITE_P(Direct, Crashes, testing::Values(Transport::direct));
INSTANTIATE_TEST_SUITE_P(Librdkafka, Crashes, testing::Values(Transport::librdkafka));
INSTANTIATE_TEST_SUITE_P(Local, Crashes, testing::Values(Transport::local));

// These need a target outside the daemon.
class Takeover : public Crashes {};

TEST_P(Takeover, NothingIsLostOrRepeatedWhenTheTargetRestarts) {
  start_traffic(Age::month_old);
  restart_broker_twice(*west, 0);
  expect_everything_once();
}

TEST_P(Takeover, AFrozenDaemonThatThawsAfterAnotherTookOverRepeatsNothing) {
  start_traffic(Age::fresh);
  antipode.start();
  for (int round = 0; round < 2; ++round) {
    await_progress();
    sleep_up_to(200ms);
    antipode.daemon().freeze();
    elsewhere.start();
    await_progress();
    antipode.daemon().thaw();
    await_progress();
    sleep_up_to(500ms);
    EXPECT_EQ(elsewhere.daemon().stop(), 0);
  }
  finish_traffic();
  await_mirrored();
  EXPECT_EQ(antipode.daemon().stop(), 0);
  expect_exact_translations();
}

TEST_P(Takeover, TheOlderDaemonStandsByAndReturnsWhenTheNewerFallsSilent) {
  start_traffic(Age::fresh);
  antipode.start();
  await_progress();
  elsewhere.start();
  wait_until("the newer daemon has fenced the older", [&] {
    const Records copies = read_topic(west->bootstrap(), topic);
    const auto marker_between = [](const Record& a, const Record& b) {
      return a.partition == b.partition && b.offset > a.offset + 1;
    };
    return antipode.log().contains("taken over") && std::ranges::adjacent_find(copies, marker_between) != copies.end();
  });
  await_progress();
  elsewhere.daemon().kill();
  finish_traffic();
  await_mirrored();
  EXPECT_EQ(antipode.daemon().stop(), 0);
  expect_exact_translations();
}

INSTANTIATE_TEST_SUITE_P(Direct, Takeover, testing::Values(Transport::direct));
INSTANTIATE_TEST_SUITE_P(Librdkafka, Takeover, testing::Values(Transport::librdkafka));

class ChangeOfTransport : public UnderTraffic {
 protected:
  ChangeOfTransport() : UnderTraffic(shared_source(), shared_target(), Transport::librdkafka) {}
};

TEST_F(ChangeOfTransport, OrOfPoolSizeAfterACrashLosesAndRepeatsNothing) {
  start_traffic(Age::month_old);
  const std::string wide = "transport = 'librdkafka'\npool_size = 3";
  const std::string narrow = "transport = 'librdkafka'\npool_size = 1";
  for (const auto& [from, to] : std::vector<std::pair<std::string, std::string>>{
           {"", wide}, {wide, ""}, {"", narrow}, {narrow, wide}, {wide, narrow}, {"", ""}, {wide, wide}}) {
    east_keys = from;
    west_keys = to;
    configure("");
    kill_at_random(1);
  }
  west_keys = "";
  configure("");
  expect_everything_once();
}

// Kafka behind a proxy that hides its transactions and its idempotent producers.
class NoTransactions : public UnderTraffic {
 protected:
  NoTransactions() : UnderTraffic(shared_source(), cluster(), Transport::librdkafka) {}

  static ApiHider& hider() {
    static ApiHider proxy({22, 24, 25, 26, 28});
    return proxy;
  }

  static ClusterHandle cluster() {
    static const ClusterHandle hidden = new_cluster(
        {.version = target_version(), .properties = {{"advertised.listeners", "PLAINTEXT://" + hider().address()}}});
    hider().forward_to(hidden->bootstrap());
    return hidden;
  }

  void configure_behind_proxy(const std::string& keys, const std::string& extra) const {
    antipode.configure(config_text({{"west", hider().address()}}, {}) + keys +
                       config_text({{"east", east->bootstrap()}}, {{.name = flow, .topics = {topic}, .extra = extra}}));
  }
};

TEST_F(NoTransactions, AreRefusedWithTheSettingsToUse) {
  create_with(distinct_records(3));
  const auto fix = [&]() -> std::string {
    return antipode.json({"check"}).at("flows").at(0).at("problems").at(0).at("fix");
  };
  configure_behind_proxy("", "");
  EXPECT_THAT(fix(), AllOf(HasSubstr(R"(transport = "librdkafka")"), HasSubstr("allow_duplicates = true")));
  configure_behind_proxy(west_keys, "");
  EXPECT_THAT(fix(), HasSubstr("allow_duplicates = true"));
  configure_behind_proxy(west_keys, "allow_duplicates = true");
  const Json report = antipode.json({"check"});
  EXPECT_EQ(report.at("ok"), true) << report;
  EXPECT_THAT(report.at("flows").at(0).at("guarantee").get<std::string>(), HasSubstr("at least once"));
}

TEST_F(NoTransactions, WithAllowDuplicatesCleanStopsRepeatNothingAndAStrangerParks) {
  configure_behind_proxy(west_keys, "allow_duplicates = true");
  source.create_topic(topic, {.partitions = 2});
  for (int run = 0; run < 2; ++run) {
    write(awkward_records(2) + distinct_records(50, {.partitions = 2}));
    catch_up();
  }
  expect_exact_translations();
  Producer(hider().address(), {{"enable.idempotence", "false"}}).write(topic, {{.key = "stranger"}});
  antipode.start();
  await_parked("foreign_data");
}

TEST_F(NoTransactions, WithAllowDuplicatesCrashesLoseNothingAndEveryRepeatIsReported) {
  configure_behind_proxy(west_keys, "allow_duplicates = true");
  start_traffic(Age::fresh);
  kill_at_random(4);
  // As if the last daemon had died between a write and its checkpoint.
  antipode.start();
  await_progress();
  antipode.daemon().kill();
  Records copies = read_topic(west->bootstrap(), topic);
  Producer(hider().address(), {{"enable.idempotence", "false"}}).write(topic, {copies.back()});
  finish_traffic();
  catch_up();

  const History original = read_history(east->bootstrap(), topic);
  const auto faults = compare(original, target_history());
  EXPECT_THAT(faults, AllOf(Not(IsEmpty()), Each(Field(&Fault::kind, Fault::Kind::repeated)))) << describe(faults);
  EXPECT_EQ(entry(status().at("incidents"), "cause", "repeated").at("topic"), topic);
  copies = read_topic(west->bootstrap(), topic);
  for (std::size_t at = 0; at < original.committed.size(); at += original.committed.size() / 8) {
    const Record& record = original.committed[at];
    const std::int64_t offset = antipode.json(translate_offset(record.offset, record.partition)).at("offset");
    EXPECT_THAT(copies, Contains(AllOf(Field(&Record::offset, offset), Field(&Record::key, record.key))));
  }
}

// Replication factor 3 and two replicas in sync, on both sides.
class ThreeBrokers : public UnderTraffic {
 protected:
  ThreeBrokers() : UnderTraffic(clusters().first, clusters().second) {}

  static const std::pair<ClusterHandle, ClusterHandle>& clusters() {
    static const std::pair both(new_cluster({.version = source_version(), .brokers = 3}),
                                new_cluster({.version = target_version(), .brokers = 3}));
    return both;
  }

  enum class Exit : std::uint8_t { clean, killed };

  // Takes partition 0's leader away and brings it back, while one daemon keeps copying.
  void move_leader(KafkaCluster& cluster, Exit exit) {
    const auto leader = [&] { return cluster.admin().partitions(topic).front().leader; };
    antipode.start();
    await_progress();
    const int old_leader = leader();
    if (exit == Exit::clean) cluster.broker(old_leader).stop(2 * patience);
    cluster.broker(old_leader).kill();
    wait_until("another broker leads", [&] { return leader() != old_leader && leader() >= 0; });
    await_progress();
    cluster.revive();
    cluster.admin().elect_preferred_leaders();
    sleep_up_to(300ms);
    antipode.daemon().kill();
  }
};

TEST_F(ThreeBrokers, CrashesLoseAndRepeatNothingWhileLeadersMove) {
  start_traffic(Age::fresh);
  kill_at_random(2);
  move_leader(*east, Exit::killed);
  move_leader(*west, Exit::clean);
  kill_at_random(2);
  expect_everything_once();
  EXPECT_EQ(target.partitions(topic).front().replicas, 3);
}

TEST_F(ThreeBrokers, CrashesLoseAndRepeatNothingWithMonthOldTimestampsWhileLeadersMove) {
  start_traffic(Age::month_old);
  move_leader(*west, Exit::killed);
  move_leader(*east, Exit::clean);
  kill_at_random(2, DataDir::deleted);
  expect_everything_once();
}

TEST_F(ThreeBrokers, TheReplicationFactorIsTheFlowsOrElseTheSourcesAsFarAsTheTargetAllows) {
  create_with(distinct_records(3), {.replication_factor = 2});
  catch_up();
  EXPECT_EQ(target.partitions(topic).front().replicas, 2);
  create_with(distinct_records(3), {.replication_factor = 2}, named("chosen"));
  configure("replication_factor = 3");
  catch_up();
  EXPECT_EQ(target.partitions(named("chosen")).front().replicas, 3);

  const ClusterHandle single = shared_target();
  single->wait_until_ready();
  elsewhere.configure(
      config_text({{"east", east->bootstrap()}, {"west", single->bootstrap()}}, {{.name = flow, .topics = {topic}}}));
  elsewhere.must({"run", "--until-caught-up"});
  EXPECT_EQ(single->admin().partitions(topic).front().replicas, 1);
}

TEST_F(ThreeBrokers, TrafficAndTheCheckerOutliveALeader) {
  start_traffic(Age::month_old);
  wait_until("records arrive", [&] { return source.end_offset(topic) > 100; });
  const int leader = source.partitions(topic).front().leader;
  east->broker(leader).kill();
  east->revive();
  source.elect_preferred_leaders();
  wait_until("the old leader leads again", [&] { return source.partitions(topic).front().leader == leader; });
  finish_traffic();
  const History history = read_history(east->bootstrap(), topic);
  EXPECT_GT(history.committed.size(), 100);
  EXPECT_THAT(describe(compare(history, history)), HasSubstr("aborted but copied"));
}

}  // namespace
}  // namespace antipode::harness
