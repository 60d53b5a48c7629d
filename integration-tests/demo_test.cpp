#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "integration-tests/harness/process.h"

namespace antipode::harness {
namespace {

class Demo : public testing::Test {
 protected:
  [[nodiscard]] Arguments command() const {
    return {"env", "TMPDIR=" + temporary_.path().string(), locate("ANTIPODE_BINARY", "antipode"), "demo", "--json"};
  }
  [[nodiscard]] bool left_files() const { return !std::filesystem::is_empty(temporary_.path()); }

 private:
  ScratchDir temporary_{"demo"};
};

TEST_F(Demo, MirrorsEveryRecordOnceThroughAKillAndCleansUp) {
  const Finished demo = run_to_end(command());

  ASSERT_EQ(demo.status, 0) << demo.out << demo.err;
  const auto result = nlohmann::json::parse(demo.out);
  EXPECT_GT(result.at("written"), 0);
  EXPECT_EQ(result.at("mirrored"), result.at("written"));
  EXPECT_EQ(result.at("lost"), 0);
  EXPECT_EQ(result.at("repeated"), 0);
  EXPECT_EQ(result.at("offsets_identical"), true);
  EXPECT_GT(result.at("group").at("east").at(0), 0);
  EXPECT_EQ(result.at("group").at("west"), result.at("group").at("east"));
  EXPECT_TRUE(demo.err.contains("on west   down")) << demo.err;
  EXPECT_FALSE(left_files());
}

TEST_F(Demo, CleansUpWhenInterrupted) {
  const ScratchDir output("demo-output");
  const Path log = output.path() / "log";
  Process demo(command(), log, log);
  wait_until("the traffic runs", [&] { return read_file(log).contains("a producer writes"); });
  ASSERT_TRUE(left_files());

  EXPECT_EQ(demo.stop(), 1);
  EXPECT_FALSE(left_files());
}

}  // namespace
}  // namespace antipode::harness
