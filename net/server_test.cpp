#include "net/server.h"

#include <gmock/gmock.h>

#include "base/testing/virtual_loop.h"
#include "net/in_process.h"

namespace antipode::net {
namespace {

using ::testing::ElementsAre;

protocol::Frame framed(const std::string& text) {
  std::string bytes;
  append_big_endian(bytes, static_cast<std::uint32_t>(text.size()));
  return {Slice(bytes + text)};
}

// Echoes a request such as "o3": its manner's initial, and the seconds that it takes. "x" is an error.
class Echo final : public Service {
 public:
  explicit Echo(Loop& loop) : loop_(loop) {}

  [[nodiscard]] Manner manner(const protocol::Frame& request) const override {
    const char initial = request.front().view().front();
    if (initial == 'o') return Manner::overlapping;
    return initial == 'w' ? Manner::waiting : Manner::alone;
  }

  Task<Result<Reply>> answer(protocol::Frame request, Peer& /*peer*/) override {
    const std::string text(request.front().view());
    if (text == "x") co_return fail("bad request");
    started.push_back(text);
    co_await loop_.sleep(1s * (text[1] - '0'));
    finished.push_back(text);
    co_return Reply{.frame = framed(text)};
  }

  std::vector<std::string> started;
  std::vector<std::string> finished;

 private:
  Loop& loop_;
};

struct Client final : Channel::Listener {
  Client(Network& network, std::initializer_list<const char*> requests) : channel(network.connect({}, *this)) {
    for (const char* request : requests) channel->send(framed(request));
  }
  void on_frame(Slice frame) override { replies.emplace_back(frame.view()); }
  void on_close(Error /*error*/) override { closed = true; }

  std::vector<std::string> replies;
  bool closed = false;
  std::unique_ptr<Channel> channel;
};

class ServerTest : public ::testing::Test {
 protected:
  testing::VirtualLoop loop_;
  Echo echo_{loop_};
  Server server_{loop_, echo_, {.connections = 1, .idle = 1min, .queued_requests = 4}};
  InProcessNetwork network_{loop_, [this](const Accept& accept) { server_.serve(accept, false); }};
};

TEST_F(ServerTest, OverlapsOnlyRequestsThatAllowItAndAnswersInOrder) {
  Client client(network_, {"o3", "o1", "a1", "o2"});
  loop_.run_for(2s);
  EXPECT_THAT(echo_.started, ElementsAre("o3", "o1"));
  EXPECT_THAT(client.replies, ElementsAre());
  loop_.run_for(5s);
  EXPECT_THAT(client.replies, ElementsAre("o3", "o1", "a1", "o2"));
}

TEST_F(ServerTest, StopsReadingWhileTooMuchIsUnanswered) {
  Client client(network_, {"o2", "o2", "o2", "o2", "o2", "o2"});
  loop_.run_for(1s);
  EXPECT_EQ(echo_.started.size(), 4U);
  loop_.run_for(4s);
  EXPECT_EQ(client.replies.size(), 6U);
}

TEST_F(ServerTest, FinishesTheWorkOfAClientThatLeftButNotItsWaits) {
  Client(network_, {"w5"}).channel.reset();
  loop_.run_for(9s);
  Client(network_, {"a1", "o1"}).channel.reset();
  loop_.run_for(9s);
  EXPECT_THAT(echo_.finished, ElementsAre("a1", "o1"));
}

TEST_F(ServerTest, ClosesAConnectionAtItsFirstBadRequest) {
  Client client(network_, {"a1", "x", "o1"});
  loop_.run_for(5s);
  EXPECT_THAT(echo_.started, ElementsAre("a1"));
  EXPECT_TRUE(client.closed);
}

TEST_F(ServerTest, RefusesConnectionsOverTheLimitUntilAnIdleOneIsClosed) {
  Client idle(network_, {});
  Client refused(network_, {"a0"});
  loop_.run_for(59s);
  EXPECT_TRUE(refused.closed);
  EXPECT_FALSE(idle.closed);
  loop_.run_for(2s);
  EXPECT_TRUE(idle.closed);
  Client next(network_, {"a0"});
  loop_.run_for(1s);
  EXPECT_THAT(next.replies, ElementsAre("a0"));
}

}  // namespace
}  // namespace antipode::net
