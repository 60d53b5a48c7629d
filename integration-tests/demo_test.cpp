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

TEST_F(Demo, LosesNothingThroughAFailoverAndAFailbackAndCleansUp) {
  const Finished demo = run_to_end(command());

  ASSERT_EQ(demo.status, 0) << demo.out << demo.err;
  const auto result = nlohmann::json::parse(demo.out);
  EXPECT_GT(result.at("stranded"), 0);
  for (const char* count : {"lost", "duplicated", "skipped", "reread_at_failback"})
    EXPECT_EQ(result.at(count), 0) << count;
  EXPECT_LT(result.at("reread_at_failover"), result.at("acknowledged").get<std::int64_t>() / 2);
  EXPECT_TRUE(demo.err.contains("both sides are equal")) << demo.err;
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
