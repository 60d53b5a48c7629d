#include <fmt/format.h>

#include <algorithm>

#include "integration-tests/scenario.h"
#include "integration-tests/traffic.h"

namespace antipode::harness {
namespace {

constexpr int partitions = 3;

// ANTIPODE_SEED repeats a run's choices, though not its timing.
std::uint32_t choose_seed() {
  const auto seed = std::stoul(environment_or("ANTIPODE_SEED", std::to_string(std::random_device()())));
  fmt::print("ANTIPODE_SEED={}\n", seed);
  return static_cast<std::uint32_t>(seed);
}

class Crashes : public Scenario {
 protected:
  using Scenario::Scenario;
  Crashes() = default;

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

TEST_F(Crashes, LoseAndRepeatNothing) {
  start_traffic(Age::fresh);
  kill_at_random(8);
  expect_everything_once();
}

TEST_F(Crashes, LoseAndRepeatNothingWithMonthOldTimestamps) {
  start_traffic(Age::month_old);
  kill_at_random(8);
  expect_everything_once();
}

TEST_F(Crashes, LoseAndRepeatNothingWithTheDataDirDeleted) {
  start_traffic(Age::month_old);
  kill_at_random(6, DataDir::deleted);
  expect_everything_once();
}

TEST_F(Crashes, LoseAndRepeatNothingWhenTheSourceRestarts) {
  start_traffic(Age::fresh);
  restart_broker_twice(*east, 0);
  expect_everything_once();
}

TEST_F(Crashes, LoseAndRepeatNothingWhenTheTargetRestarts) {
  start_traffic(Age::month_old);
  restart_broker_twice(*west, 0);
  expect_everything_once();
}

class Takeover : public Crashes {};

TEST_F(Takeover, AFrozenDaemonThatThawsAfterAnotherTookOverRepeatsNothing) {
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

TEST_F(Takeover, TheOlderDaemonStandsByAndReturnsWhenTheNewerFallsSilent) {
  start_traffic(Age::fresh);
  antipode.start();
  await_progress();
  elsewhere.start();
  wait_until("the newer daemon has fenced the older", [&] {
    const Records copies = read_topic(west->bootstrap(), topic);
    const auto marker_between = [](const Record& a, const Record& b) {
      return a.partition == b.partition && b.offset > a.offset + 1;
    };
    return std::ranges::adjacent_find(copies, marker_between) != copies.end();
  });
  await_progress();
  elsewhere.daemon().kill();
  finish_traffic();
  await_mirrored();
  EXPECT_EQ(antipode.daemon().stop(), 0);
  expect_exact_translations();
}

// Replication factor 3 and two replicas in sync, on both sides.
class ThreeBrokers : public Crashes {
 protected:
  ThreeBrokers() : Crashes(clusters().first, clusters().second) {}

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
