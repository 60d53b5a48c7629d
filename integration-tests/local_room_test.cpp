// Flows and the room on the disk of local logs.
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include "integration-tests/harness/history.h"
#include "integration-tests/harness/local_node.h"
#include "integration-tests/harness/producer.h"
#include "integration-tests/harness/wait.h"
#include "integration-tests/samples.h"

namespace antipode::harness {
namespace {

// A limit on the size of its files stands in for a full disk, which takes privileges to make.
class LocalFullDisk : public testing::Test {
 protected:
  void TearDown() override {
    if (HasFailure()) fmt::print("{}", mirror.antipode().report());
  }

  void limit_files(rlim_t bytes) {
    const rlimit limit{.rlim_cur = bytes, .rlim_max = RLIM_INFINITY};
    ASSERT_EQ(::prlimit(mirror.broker().pid(), RLIMIT_FSIZE, &limit, nullptr), 0);
  }
  void write(int count) const {
    Producer(source.bootstrap()).write("t", distinct_records(count, {.partitions = 2, .value_bytes = 1000}));
  }
  void await_copy() const {
    retry([&] {
      const auto faults = compare(read_history(source.bootstrap(), "t"), read_history(mirror.bootstrap(), "t"));
      if (!faults.empty()) throw Failure("the mirror differs:\n" + describe(faults));
    });
    EXPECT_EQ(mirror.admin().end_offset("t"), source.admin().end_offset("t"));
  }

  void SetUp() override {
    source.admin().create_topic("t", {.partitions = 2});
    write(10);
    await_copy();
    limit_files(1'000'000);
    write(4000);
    wait_until("a write fails", [&] { return mirror.antipode().log().contains("File too large"); });
    write(10);
    EXPECT_LT(mirror.admin().end_offset("t"), 1000);
    EXPECT_GE(read_history(mirror.bootstrap(), "t").committed.size(), 10);
  }

  LocalNode source;
  LocalNode mirror{{.extra = config_text({{"far", source.bootstrap()}}, {{"down", "far", "local", {"t"}}})}};
};

TEST_F(LocalFullDisk, AFlowLosesNothingAndGoesOnOnceThereIsRoom) {
  limit_files(RLIM_INFINITY);
  await_copy();
}

TEST_F(LocalFullDisk, AFlowLosesNothingIfKilledMeanwhile) {
  mirror.crash();
  await_copy();
}

// Retention runs every 30 s, so two nodes share each wait.
TEST(LocalHolds, EndWhenTheirFlowOrTopicLeavesTheFile) {
  const Port nobody;
  const auto pushing = [&](const std::vector<std::string>& topics) {
    return config_text({{"far", nobody.address()}}, {{"up", "local", "far", topics}});
  };
  LocalNode loses_flow({.extra = pushing({"leaves", "stays"})});
  LocalNode loses_topic({.extra = pushing({"leaves", "stays"})});
  const auto await_removal = [](const LocalNode& node, const std::string& topic) {
    wait_until("retention has emptied " + topic, [&] { return node.admin().start_offset(topic) == 10; }, 2 * patience);
  };
  const std::array nodes{&loses_flow, &loses_topic};
  for (const LocalNode* node : nodes) {
    for (const char* topic : {"leaves", "stays", "unwanted"}) {
      node->admin().create_topic(topic, {.config = {{"retention.ms", "1"}, {"segment.ms", "1"}}});
      Producer(node->bootstrap()).write(topic, distinct_records(10));
    }
  }
  for (const LocalNode* node : nodes) await_removal(*node, "unwanted");

  loses_flow.configure("");
  loses_topic.configure(pushing({"stays"}));
  for (LocalNode* node : nodes) {
    EXPECT_EQ(node->admin().start_offset("leaves"), 0);
    EXPECT_EQ(node->broker().stop(), 0);  // Which saves the holds.
    node->revive();
    Producer(node->bootstrap()).write("unwanted", distinct_records(1));
  }
  for (const LocalNode* node : nodes) await_removal(*node, "leaves");
  await_removal(loses_flow, "stays");
  wait_until("the pass has ended", [&] { return loses_topic.admin().start_offset("unwanted") == 11; });
  EXPECT_EQ(loses_topic.admin().start_offset("stays"), 0);
}

}  // namespace
}  // namespace antipode::harness
