#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/testing/virtual_loop.h"
#include "cluster/budget.h"
#include "cluster/fetch_session.h"

namespace antipode::cluster {
namespace {

constexpr Uuid topic{{1}};

class Fetching : public ::testing::Test {
 protected:
  Fetching() {
    want(0, 10);
    want(1, 20);
  }

  void want(std::int32_t partition, std::int64_t offset, Uuid id = topic) {
    session.want({"a", {id, partition}}, 0, {{offset}});
  }
  // The next request, as "session/epoch partition@offset -forgotten".
  std::string fetch(std::int32_t granted_session = 5) {
    protocol::FetchRequest request;
    session.build(request, 100);
    session.on_response(granted_session);
    std::string text = fmt::format("{}/{}", request.session_id, request.session_epoch);
    for (const auto& listed : request.topics) {
      for (const auto& asked : listed.partitions) text += fmt::format(" {}@{}", asked.partition, asked.fetch_offset);
    }
    for (const auto& forgotten : request.forgotten_topics_data) {
      for (const std::int32_t partition : forgotten.partitions) text += fmt::format(" -{}", partition);
    }
    return text;
  }

  FetchSession session;
};

TEST_F(Fetching, ASessionNamesOnlyWhatChanged) {
  EXPECT_EQ(fetch(), "0/0 0@10 1@20");
  EXPECT_EQ(fetch(), "5/1");
  want(1, 25);
  session.drop({topic, 0});
  want(2, 0);
  session.drop({topic, 2});
  EXPECT_EQ(fetch(), "5/2 1@25 -0");
  EXPECT_EQ(session.wanted(), 1);
}

TEST_F(Fetching, WithoutASessionAllAreNamedAndTakeTurnsToBeFirst) {
  EXPECT_EQ(fetch(0), "0/0 0@10 1@20");
  EXPECT_EQ(fetch(), "0/0 1@20 0@10");
  session.reset();
  EXPECT_EQ(fetch(), "0/0 0@10 1@20");
}

TEST_F(Fetching, AResponseIsMatchedToWhatWasAskedRatherThanToWhatIsWantedNow) {
  fetch();
  want(0, 99);
  want(2, 0);
  EXPECT_EQ(session.asked("a", {}, 0).value().offset.value, 10);
  EXPECT_EQ(session.asked("", topic, 1).value().offset.value, 20);
  EXPECT_FALSE(session.asked("a", {}, 2));
}

TEST_F(Fetching, ATopicThatWasCreatedAgainStartsANewSession) {
  fetch();
  session.drop({topic, 0});
  session.drop({topic, 1});
  want(0, 0, Uuid{{2}});
  EXPECT_EQ(fetch(), "0/0 0@0");
}

TEST(Budget, HasNoRoomWhileAnySliceOfAChargedBufferLives) {
  testing::VirtualLoop loop;
  Budget budget(loop, 100);
  const Slice buffer(std::string(150, 'x'));
  Slice piece(budget.charge(buffer.size(), buffer), buffer.view().substr(0, 1));
  std::shared_ptr<Budget::Charge> first;
  std::shared_ptr<Budget::Charge> second;
  TaskGroup waiting(loop);
  waiting.spawn(budget.reserve(60), first);
  waiting.spawn(budget.reserve(60), second);
  loop.run_for(1s);
  EXPECT_FALSE(first);

  piece = {};
  loop.run_for(1s);
  EXPECT_TRUE(first);
  EXPECT_FALSE(second);

  first.reset();
  loop.run_for(1s);
  EXPECT_TRUE(second);
}

}  // namespace
}  // namespace antipode::cluster
