#include "mirror/testing/simulation.h"

#include <gmock/gmock.h>

#include <cstdlib>

// The real worker against a model of Kafka. ANTIPODE_SEEDS sets how many seeds run, from ANTIPODE_FIRST_SEED on.
namespace antipode::mirror::model {
namespace {

using ::testing::ElementsAre;
using Kind = offsets::Problem::Kind;
using offsets::Remedy;

constexpr Duration month = std::chrono::days(30);
#ifdef __OPTIMIZE__
constexpr std::uint64_t usual_seeds = 200;
#else
constexpr std::uint64_t usual_seeds = 4;
#endif

std::uint64_t from_environment(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoull(text);
}

// Each seed has its own mix of faults, since one fault that is always there would hide the others.
class Storm : public Simulation {
 public:
  explicit Storm(std::uint64_t seed) : Simulation(seed) {
    // A low limit keeps batches from being merged, and so puts many in flight.
    source.topics().at(topic).settings = {{"max.message.bytes", dice.per_mille(500) ? "200" : "1000000"}};
    network_faults = {.lost = sometimes(10), .late = sometimes(20), .latency = dice.up_to(40ms)};
    source.faults.session_evicted = sometimes(50);
    target.faults = {.error_before_append = sometimes(100),
                     .error_after_append = sometimes(100),
                     .sweep_before_append = sometimes(2000),
                     .marker_delay = dice.up_to(300ms)};
  }

  void rage_for(Duration span) {
    start(0);
    for (const Time end = loop.now() + span; loop.now() < end; loop.run_for(dice.up_to(100ms))) {
      write_something(static_cast<std::int32_t>(dice.below(partitions)));
      if (dice.per_mille(host_trouble_)) trouble_host(dice.below(2));
      if (dice.per_mille(log_trouble_)) trouble_log(static_cast<std::int32_t>(dice.below(partitions)));
    }
  }

  void calm_down() {
    network_faults = {};
    source.faults = {};
    target.faults = {.sweep_before_append = target.faults.sweep_before_append};
    for (std::int32_t partition = 0; partition < partitions; ++partition) {
      for (std::int64_t producer = 0; producer < producers; ++producer) end_transaction(partition, producer, true);
    }
    if (!running(0) && !running(1)) start(0);
    loop.run_for(std::max(reconnected_ - loop.now(), Duration{}) + Network::latest_arrival);
  }

 private:
  static constexpr std::int64_t producers = 2;

  std::int64_t sometimes(std::int64_t most) { return dice.per_mille(600) ? dice.below(most) : 0; }

  void write_something(std::int32_t partition) {
    const Duration age = dice.per_mille(old_records_) ? month : Duration{};
    if (dice.per_mille(transactions_)) {
      write_in_transaction(partition, dice.below(producers), 1 + dice.below(3), age);
    } else {
      write(partition, 1 + dice.below(6), age);
    }
    if (dice.per_mille(800)) end_transaction(partition, dice.below(producers), dice.per_mille(600));
  }

  void trouble_host(std::size_t host) {
    if (dice.per_mille(200)) {
      kill(host);
    } else if (dice.per_mille(600)) {
      start(host);
    } else {
      const Duration span = dice.up_to(12s);
      network(host).cut_off_for(span);
      reconnected_ = std::max(reconnected_, loop.now() + span);
      start(1 - host);
    }
  }

  void trouble_log(std::int32_t partition) {
    const std::int64_t which = dice.below(5);
    if (which == 0) source_log(partition).elect();
    if (which == 1) source_log(partition).clean([this](const Record& /*record*/) { return dice.per_mille(150); });
    if (!target.topics().contains(topic)) return;
    if (which == 2) target_log(partition).elect();
    if (which == 3) target.repeat_marker({topic, partition});
    if (which == 4) target.topics().at(journal_topic()).logs.front().keep_last_of_each_key();
  }

  std::int64_t old_records_ = sometimes(2000);
  std::int64_t transactions_ = sometimes(1000);
  std::int64_t host_trouble_ = sometimes(60);
  std::int64_t log_trouble_ = sometimes(150);
  Time reconnected_;
};

TEST(Simulation, CopiesEachRecordOnceAndTranslatesExactlyWhateverFails) {
  const std::uint64_t first = from_environment("ANTIPODE_FIRST_SEED", 1);
  const std::uint64_t end = first + from_environment("ANTIPODE_SEEDS", usual_seeds);
  for (std::uint64_t seed = first; seed < end && !HasFailure(); ++seed) {
    SCOPED_TRACE("ANTIPODE_FIRST_SEED=" + std::to_string(seed));
    Storm storm(seed);
    storm.rage_for(15s);
    storm.calm_down();
    ASSERT_TRUE(storm.catch_up());
    storm.expect_exact_mirror();
  }
}

// Source offsets 0-1 and 2-3 are mirrored, as two batches after a marker.
class Mirror : public ::testing::Test, public Simulation {
 protected:
  void SetUp() override {
    start(0);
    for (int batch = 0; batch < 2; ++batch) {
      write(0, 2);
      ASSERT_TRUE(catch_up());
    }
  }

  offsets::Problem await_parking() {
    for (int second = 0; second < 10; ++second) {
      loop.run_for(1s);
      const offsets::FlowState state = read_journal();
      EXPECT_FALSE(state.problems.contains(id(1)));
      if (const offsets::Problem* problem = state.problems.get(id())) return *problem;
    }
    ADD_FAILURE() << "nothing was parked";
    return {};
  }

  // The one incident's cause.
  std::string go_on(Remedy remedy) {
    resume(remedy);
    EXPECT_TRUE(catch_up());
    const offsets::FlowState state = read_journal();
    return state.incidents.size() == 1 ? state.incidents.begin()->second.cause : "not one incident";
  }

  // The key of the record that a consumer would read next on the target, if the translation is exact.
  std::string next_after_moving(std::int64_t source_offset) {
    const auto translation = read_journal().translate(id(), SourceOffset{source_offset}).value();
    for (const Batch& batch : target_log().batches()) {
      const auto found = std::ranges::find(batch.records, translation.offset.value, &Record::offset);
      if (translation.exact && found != batch.records.end()) return found->key;
    }
    return "inexact";
  }

  // Kills the daemon between a batch's landing and its checkpoint.
  void kill_once_landed(std::int64_t count) {
    const std::int64_t end = target_log().end();
    write(0, count);
    while (target_log().end() == end) loop.run_for(10us);
    kill(0);
  }

  // Leaves a batch with old timestamps on its way from host 0.
  void stall_a_request(Duration span) {
    network(0).stall_next_write(target.topics().at(topic).id, span);
    write(0, 2, month);
    loop.run_for(50ms);
  }
};

TEST_F(Mirror, ParksWhenTheSourceIsTruncatedAndRegrowsAndGoesOnWhenAccepted) {
  source_log().truncate(2);
  write(0, 3);

  const offsets::Problem problem = await_parking();
  EXPECT_EQ(problem.kind, Kind::source_truncated);
  EXPECT_EQ(problem.from.value, 2);
  EXPECT_THAT(copied(), ElementsAre(0, 1, 2, 3));

  EXPECT_EQ(go_on(Remedy::accept), "source_truncated");
  EXPECT_THAT(copied(), ElementsAre(0, 1, 2, 3, 2, 3, 4));
  EXPECT_EQ(read_journal().translate(id(), SourceOffset{2})->offset.value, target_log().end() - 3);
}

TEST_F(Mirror, ParksWhenTheTargetGoesBackAndCopiesAgainOnRestart) {
  target_log().truncate(3);
  write(0, 1);

  EXPECT_EQ(await_parking().kind, Kind::target_lost);
  EXPECT_THAT(copied(), ElementsAre(0, 1));

  EXPECT_EQ(go_on(Remedy::restart), "target_changed");
  EXPECT_THAT(copied(), ElementsAre(0, 1, 2, 3, 4));
  EXPECT_EQ(next_after_moving(1), "1");
  EXPECT_EQ(next_after_moving(2), "2");
}

TEST_F(Mirror, DoesNotCallATranslationExactAcrossRecordsThatTheTargetLost) {
  target_log().truncate(3);
  write(0, 1);
  EXPECT_EQ(await_parking().kind, Kind::target_lost);

  EXPECT_EQ(go_on(Remedy::accept), "target_changed");
  EXPECT_THAT(copied(), ElementsAre(0, 1, 4));
  EXPECT_EQ(next_after_moving(1), "1");
  EXPECT_EQ(next_after_moving(2), "inexact");
  EXPECT_EQ(next_after_moving(4), "4");
}

TEST_F(Mirror, ParksWhenRetentionRemovesTheUnconfirmedTail) {
  kill_once_landed(2);
  target_log().delete_before(target_log().end());
  start(0);

  EXPECT_EQ(await_parking().kind, Kind::tail_gone);
  EXPECT_THAT(copied(), ElementsAre());

  EXPECT_EQ(go_on(Remedy::accept), "target_changed");
  EXPECT_THAT(copied(), ElementsAre(4, 5));
}

TEST_F(Mirror, CopiesUpToACorruptBatchAndPastItOnlyWhenAccepted) {
  write(0, 1);
  write(0, 2);
  source_log().batches().back().bytes.back() ^= 1;
  write(0, 1);

  const offsets::Problem problem = await_parking();
  EXPECT_EQ(problem.kind, Kind::source_corrupt);
  EXPECT_THAT((std::array{problem.from.value, problem.to.value}), ElementsAre(5, 7));
  EXPECT_THAT(copied(), ElementsAre(0, 1, 2, 3, 4));

  EXPECT_EQ(go_on(Remedy::accept), "source_corrupt");
  EXPECT_THAT(copied(), ElementsAre(0, 1, 2, 3, 4, 7));
  EXPECT_EQ(next_after_moving(6), "inexact");
  EXPECT_EQ(next_after_moving(7), "7");
}

TEST_F(Mirror, StepsOverARepeatedMarkerWhetherBusyOrIdle) {
  target.repeat_marker({topic, 0});
  target.repeat_marker({topic, 1});
  write(0, 2);

  ASSERT_TRUE(catch_up());
  expect_exact_mirror();
}

TEST_F(Mirror, ParksAtAStrangersRecordAndAppendsAfterItWhenAccepted) {
  target_log().append({}, {{.timestamp = loop.wall_ms(), .key = "-1"}});
  EXPECT_EQ(await_parking().kind, Kind::foreign_data);
  write(0, 1);

  EXPECT_EQ(go_on(Remedy::accept), "foreign_data");
  EXPECT_THAT(copied(), ElementsAre(0, 1, 2, 3, -1, 4));
  EXPECT_EQ(next_after_moving(4), "4");
}

TEST_F(Mirror, WaitsOutTheLeaseWhenItsProducerIdHasChanged) {
  stall_a_request(cluster::Lease::term - 1s);
  target.forget_transactional_id();
  start(1);

  loop.run_for(cluster::Lease::term - 500ms);
  EXPECT_EQ(std::ranges::count(target_log().batches(), true, [](const Batch& batch) { return batch.header.control; }),
            1);
  ASSERT_TRUE(catch_up());
  loop.run_for(1s);
  expect_exact_mirror();
}

TEST_F(Mirror, ShutsOutAStalledRequestOfTheDaemonBefore) {
  stall_a_request(2s);
  start(1);
  loop.run_for(3s);

  ASSERT_TRUE(catch_up());
  EXPECT_THAT(copied(), ElementsAre(0, 1, 2, 3, 4, 5));
}

TEST_F(Mirror, ReportsAStalledRequestThatLandsAfterTheBrokerForgotTheFence) {
  stall_a_request(2s);
  target.faults.sweep_before_append = 1000;
  start(1);
  loop.run_for(3s);

  ASSERT_TRUE(catch_up());
  EXPECT_THAT(copied(), ElementsAre(0, 1, 2, 3, 4, 5, 4, 5));
  expect_exact_mirror();
}

TEST_F(Mirror, SendsNothingOnceItsLeaseHasRunOut) {
  target.faults.unwritable_topic = journal_topic();
  loop.run_for(cluster::Lease::term);
  write(0, 1);
  loop.run_for(1s);
  EXPECT_THAT(copied(), ElementsAre(0, 1, 2, 3));

  target.faults = {};
  ASSERT_TRUE(catch_up());
  expect_exact_mirror();
}

TEST_F(Mirror, ClearsADeadDaemonsProblemThatLandsLate) {
  const offsets::Entry entry = offsets::Problems::put(id(), {.message = "long past", .id = 7});
  target.topics().at(journal_topic()).logs.front().append({}, {{.key = entry.key, .value = entry.value}});
  ASSERT_EQ(read_journal().problems.size(), 1);
  loop.run_for(3s);
  EXPECT_EQ(read_journal().problems.size(), 0);
}

TEST_F(Mirror, KeepsItsOwnMirrorWhenADeadDaemonsAnnouncementLandsLate) {
  offsets::TopicRecord announced = read_journal().topics.at(id().topic);
  announced.target_id = {};
  const offsets::Entry entry = offsets::Topics::put(id().topic, announced);
  target.topics().at(journal_topic()).logs.front().append({}, {{.key = entry.key, .value = entry.value}});
  loop.run_for(3s);
  write(0, 1);

  ASSERT_TRUE(catch_up());
  expect_exact_mirror();
}

}  // namespace
}  // namespace antipode::mirror::model
