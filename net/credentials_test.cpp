#include "net/credentials.h"

#include <gmock/gmock.h>

#include "base/testing/virtual_loop.h"
#include "net/connection.h"
#include "net/refusal.h"
#include "net/testing/frames.h"
#include "protocol/cluster_messages.h"
#include "protocol/sasl_messages.h"

namespace antipode::net {
namespace {

using protocol::MetadataRequest;
using protocol::SaslAuthenticateRequest;
using protocol::SaslHandshakeRequest;
using ::testing::HasSubstr;

// The test plays a broker that takes PLAIN.
class LoggingIn : public ::testing::Test, public Network {
 protected:
  using Reply = std::optional<Result<protocol::MetadataResponse>>;

  class FakeChannel final : public Channel {
   public:
    explicit FakeChannel(std::deque<Slice>& asked) : asked_(asked) {}
    void send(protocol::Frame frame) override { asked_.push_back(as_received(frame)); }
    [[nodiscard]] std::uint64_t bytes_received() const override { return 0; }

   private:
    std::deque<Slice>& asked_;
  };

  std::unique_ptr<Channel> connect(const Address& /*address*/, Channel::Listener& listener) override {
    ++connects;
    client = &listener;
    asked.clear();
    return std::make_unique<FakeChannel>(asked);
  }

  Reply& call() {
    calls.spawn(connection.call(MetadataRequest{}), replies.emplace_back());
    loop.run_for(1ms);
    return replies.back();
  }
  // Throws unless the oldest unanswered request is of this kind.
  template <class Request = MetadataRequest>
  Request answer(const typename Request::Response& response, Duration then = 1ms) {
    const Slice frame = asked.at(0);
    asked.pop_front();
    const protocol::RequestHeader header = protocol::peek_request(frame).value();
    Request request = protocol::decode_request<Request>(frame).value();
    client->on_frame(as_received(protocol::encode_response<Request>(response, header.version, header.correlation_id)));
    if (then > 0s) loop.run_for(then);
    return request;
  }
  void shake_hands() {
    answer<protocol::ApiVersionsRequest>({.api_keys = {{MetadataRequest::api.key, 0, 12},
                                                       {SaslHandshakeRequest::api.key, 0, 1},
                                                       {SaslAuthenticateRequest::api.key, 0, 2}}});
    answer<SaslHandshakeRequest>({});
  }
  // Gives the password that came.
  std::string accept_login() {
    const std::string sent{answer<SaslAuthenticateRequest>({.session_lifetime_ms = 10'000}).auth_bytes.view()};
    return sent.substr(sent.rfind('\0') + 1);
  }
  std::shared_ptr<Credentials> plain() {
    return std::make_shared<Credentials>(
        loop, nullptr,
        std::make_shared<config::Sasl>(config::Mechanism::plain, Secret("me"), Secret([this] { return password; })));
  }

  testing::VirtualLoop loop;
  std::string password = "first";
  int connects = 0;
  Channel::Listener* client = nullptr;
  std::deque<Slice> asked;
  Connection connection{loop, *this, {"localhost", 9092}, plain()};
  std::deque<Reply> replies;
  TaskGroup calls{loop};
};

TEST_F(LoggingIn, RenewsASessionBetweenPipelinedCallsAndKeepsTheirOrder) {
  call();
  shake_hands();
  call();
  EXPECT_EQ(asked.size(), 1);
  EXPECT_EQ(accept_login(), "first");
  answer({.controller_id = 0});

  password = "second";
  loop.run_for(7s);
  call();
  answer({.controller_id = 1});
  answer<SaslHandshakeRequest>({});
  call();
  EXPECT_EQ(asked.size(), 1);
  EXPECT_EQ(accept_login(), "second");
  call();
  for (const int id : {2, 3, 4}) answer({.controller_id = id});

  for (int id = 0; id < 5; ++id) EXPECT_EQ(replies.at(id).value().value().controller_id, id);
  EXPECT_EQ(connects, 1);
}

TEST_F(LoggingIn, StartsAfreshIfTheConnectionEndsDuringARenewal) {
  call();
  shake_hands();
  accept_login();
  answer({});
  loop.run_for(7s);
  const Reply& held = call();
  client->on_close({.what = "reset"});
  const Reply& next = call();
  EXPECT_FALSE(held.value());

  shake_hands();
  accept_login();
  answer({});
  EXPECT_TRUE(next.value());
  EXPECT_TRUE(asked.empty());
}

TEST_F(LoggingIn, ReportsARefusalRatherThanTheHangUpThatFollowsIt) {
  const Reply& reply = call();
  shake_hands();
  answer<SaslAuthenticateRequest>(
      {.error_code = protocol::ErrorCode::sasl_authentication_failed, .error_message = "no"}, 0s);
  client->on_close({.what = "reset"});
  loop.run_for(1ms);
  EXPECT_THAT(reply.value().error().what, HasSubstr("refused the password of user \"me\": no"));
  EXPECT_TRUE(is_refusal(reply.value().error()));
}

TEST_F(LoggingIn, DoesNotTakeAPasswordInClearToABrokerBeyondLoopback) {
  Connection advertised{loop, *this, {"far", 9092}, plain()};
  EXPECT_THAT(loop.run(advertised.ready()).error().what, HasSubstr("in clear"));
  EXPECT_EQ(connects, 0);
}

}  // namespace
}  // namespace antipode::net
