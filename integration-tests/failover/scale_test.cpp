#include <fmt/format.h>

#include "integration-tests/failover/moves.h"

namespace antipode::harness {
namespace {

constexpr Duration long_patience = 10 * patience;

// The source is a node, where partitions cost little. The target is a Kafka of the test's own, which it leaves full.
class LargeFailover : public testing::Test {
 protected:
  LargeFailover() {
    west.revive();
    // Every position is left for the failover to commit.
    const std::string file =
        config_text({{"west", west.bootstrap()}}, {}) + transport_keys(default_transport()) +
        config_text({{"east", east.bootstrap()}}, {{.name = "dr", .topics = {".*"}, .extra = "commit_groups = false"}});
    antipode.configure(file);
    survivor.configure(file);
  }
  void TearDown() override {
    if (HasFailure()) fmt::print("{}{}", antipode.report(), survivor.report());
  }

  void mirror_and_lose_east() {
    antipode.start();
    wait_until(
        "there is no lag", [&] { return antipode.json({"status"}).at("flows").at(0).at("lag_records") == 0; },
        long_patience);
    EXPECT_EQ(antipode.daemon().stop(long_patience), 0);
    antipode.must({"run", "--until-caught-up"});
    east.process().kill();
  }

  const Site west{new_cluster({.version = target_version()})};
  const Site east;
  const Arguments failover{"failover", "dr", "--to", "west", "--yes"};
  Antipode antipode;
  Antipode survivor;
};

TEST_F(LargeFailover, MovesAHundredGroupsOverAThousandPartitionsFromAnEmptyDataDir) {
  constexpr int partitions = 1000;
  constexpr int groups = 100;
  constexpr int depth = 5;
  const auto position_of = [](int group, int partition) { return (group + partition) % (depth + 1); };
  east.admin().create_topic("orders", {.partitions = partitions}, long_patience);
  Producer(east.bootstrap()).write("orders", distinct_records(depth * partitions, {.partitions = partitions}));
  for (int group = 0; group < groups; ++group) {
    Positions positions;
    for (int partition = 0; partition < partitions; ++partition) {
      positions[{"orders", partition}] = position_of(group, partition);
    }
    GroupClient(east.bootstrap(), fmt::format("group-{}", group)).commit(positions);
  }
  const History original = read_history(east.bootstrap(), "orders");
  mirror_and_lose_east();

  const auto start = std::chrono::steady_clock::now();
  survivor.must(failover);
  fmt::print("the failover took {:.2f} s\n",
             std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());

  const Pairing pairs(original, read_history(west.bootstrap(), "orders"));
  for (int group = 0; group < groups; ++group) {
    const Positions moved =
        GroupClient(west.bootstrap(), fmt::format("group-{}", group)).committed("orders", partitions);
    ASSERT_EQ(moved.size(), partitions) << "group " << group;
    for (const auto& [place, offset] : moved) {
      ASSERT_TRUE(pairs.same_place(place.second, position_of(group, place.second), offset))
          << "group " << group << ", partition " << place.second;
    }
  }
}

TEST_F(LargeFailover, OfFiveThousandTopicsIsFinishedByARerunAfterAKill) {
  std::vector<std::string> topics(5000);
  for (std::size_t number = 0; number < topics.size(); ++number) topics[number] = fmt::format("topic-{}", number);
  create_topics(east.bootstrap(), topics);
  Producer producer(east.bootstrap());
  Positions after_first;
  Records unread;
  for (const std::string& topic : topics) {
    const Records pair = distinct_records(2);
    for (const Record& record : pair) producer.send(topic, record);
    after_first[{topic, 0}] = 1;
    unread.push_back(pair.back());
  }
  producer.flush();
  GroupClient(east.bootstrap(), "billing").commit(after_first);
  const std::string journal = fmt::format("antipode.{}.dr.journal", east.admin().cluster_id());
  mirror_and_lose_east();

  const std::int64_t before = west.admin().end_offset(journal);
  Running first(survivor, failover);
  while (first.process().running() && west.admin().end_offset(journal) == before) continue;
  ASSERT_TRUE(first.process().running()) << first.output();
  first.process().kill();
  const Json status = survivor.json({"status"}).at("flows").at(0);
  EXPECT_NO_THROW(std::ignore = entry(status.at("problems"), "cause", "move_unfinished"));

  survivor.must(failover);
  Labels consumed = labels(GroupMember(west.bootstrap(), "billing", "^topic-.*").consume(unread.size()));
  Labels expected = labels(unread);
  std::ranges::sort(consumed);
  std::ranges::sort(expected);
  EXPECT_EQ(consumed, expected);
  EXPECT_EQ(succeed(survivor, failover).at("changed"), false);
}

}  // namespace
}  // namespace antipode::harness
