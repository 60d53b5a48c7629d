#include "net/connection.h"

#include <gmock/gmock.h>

#include "base/testing/virtual_loop.h"
#include "net/testing/frames.h"
#include "protocol/cluster_messages.h"

namespace antipode::net {
namespace {

using protocol::ApiVersionsRequest;
using protocol::MetadataRequest;
using ::testing::HasSubstr;

// The test plays the broker.
class Connecting : public ::testing::Test, public Network {
 protected:
  using Reply = std::optional<Result<protocol::MetadataResponse>>;

  class FakeChannel final : public Channel {
   public:
    explicit FakeChannel(Connecting& broker) : broker_(broker) {}
    void send(protocol::Frame frame) override { broker_.asked.push_back(*protocol::peek_request(as_received(frame))); }
    [[nodiscard]] std::uint64_t bytes_received() const override { return broker_.bytes_sent; }

   private:
    Connecting& broker_;
  };

  std::unique_ptr<Channel> connect(const Address& /*address*/, Channel::Listener& listener) override {
    ++connects;
    client = &listener;
    asked.clear();
    return std::make_unique<FakeChannel>(*this);
  }

  Reply& call(Duration hold = {}) {
    calls.spawn(connection.call(MetadataRequest{}, hold), replies.emplace_back());
    return replies.back();
  }
  template <class Request = MetadataRequest>
  void answer(const typename Request::Response& response) {
    const protocol::RequestHeader header = asked.at(0);
    asked.pop_front();
    client->on_frame(as_received(protocol::encode_response<Request>(response, header.version, header.correlation_id)));
    loop.run_for(1ms);
  }
  void offer_versions(std::int16_t min = 0, std::int16_t max = 99) {
    answer<ApiVersionsRequest>({.api_keys = {{MetadataRequest::api.key, min, max}}});
  }
  void hang_up() {
    client->on_close({.what = "reset"});
    loop.run_for(1ms);
  }

  testing::VirtualLoop loop;
  int connects = 0;
  Channel::Listener* client = nullptr;
  std::deque<protocol::RequestHeader> asked;
  std::uint64_t bytes_sent = 0;
  Connection connection{loop, *this, {"broker", 9092}};
  std::deque<Reply> replies;
  TaskGroup calls{loop};
};

TEST_F(Connecting, PipelinesCallsInTheNewestCommonVersion) {
  const Reply& first = call();
  const Reply& second = call();
  offer_versions(0, 11);
  ASSERT_EQ(asked.size(), 2);
  EXPECT_EQ(asked.front().version, 11);

  answer({.controller_id = 1});
  answer({.controller_id = 2});
  EXPECT_EQ(first.value()->controller_id, 1);
  EXPECT_EQ(second.value()->controller_id, 2);
  EXPECT_EQ(connects, 1);
}

TEST_F(Connecting, RefusesABrokerWithNoCommonVersion) {
  const Reply& reply = call();
  offer_versions(0, 9);
  EXPECT_THAT(reply.value().error().text(), HasSubstr("broker:9092 does not offer Metadata"));
  EXPECT_EQ(reply->error().outcome, Outcome::refused);
  EXPECT_TRUE(asked.empty());
}

TEST_F(Connecting, SendsNothingWhileThrottled) {
  call();
  offer_versions();
  answer({.throttle_time_ms = 30'000});
  const Reply& reply = call();
  loop.run_for(29s);
  EXPECT_TRUE(asked.empty());

  loop.run_for(1s);
  answer({});
  EXPECT_TRUE(reply.value());
}

TEST_F(Connecting, GivesUpInDoubtOnSilenceButNotOnASlowReply) {
  const Reply& reply = call(5s);
  offer_versions();
  loop.run_for(Connection::patience + 4s);
  EXPECT_FALSE(reply);
  bytes_sent += 100;
  loop.run_for(Connection::patience + 5s);
  EXPECT_FALSE(reply);

  loop.run_for(2s);
  EXPECT_THAT(reply.value().error().what, HasSubstr("no answer in 15 s"));
  EXPECT_EQ(reply->error().outcome, Outcome::in_doubt);
}

TEST_F(Connecting, BacksOffAfterFailingToConnect) {
  const Reply& reply = call();
  hang_up();
  EXPECT_EQ(reply.value().error().outcome, Outcome::retryable);
  EXPECT_THAT(call().value().error().what, HasSubstr("reset"));

  for (const Time end = loop.now() + 3s; loop.now() < end; loop.run_for(5ms)) {
    if (!call()) hang_up();
  }
  EXPECT_EQ(connects, 9);
}

TEST_F(Connecting, FailsEveryCallOnAWrongCorrelationIdAndThenConnectsAgain) {
  const Reply& first = call();
  const Reply& second = call();
  offer_versions();
  asked.pop_front();
  answer({});
  EXPECT_THAT(first.value().error().what, HasSubstr("not Kafka's protocol"));
  EXPECT_EQ(second.value().error().outcome, Outcome::in_doubt);

  const Reply& third = call();
  offer_versions();
  answer({});
  EXPECT_TRUE(third.value());
}

TEST_F(Connecting, DropsTheReplyToACancelledCall) {
  EXPECT_FALSE(loop.run(within(loop, 1s, connection.ready())));
  offer_versions();
  EXPECT_FALSE(loop.run(within(loop, 1s, connection.call(MetadataRequest{}))));
  const Reply& reply = call();
  answer({.controller_id = 1});
  answer({.controller_id = 2});
  EXPECT_EQ(reply.value()->controller_id, 2);
}

}  // namespace
}  // namespace antipode::net
