#include "net/runtime.h"

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

namespace antipode::net {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string prefix(std::size_t size) {
  std::string bytes;
  append_big_endian(bytes, static_cast<std::uint32_t>(size));
  return bytes;
}

struct Peer final : Channel::Listener {
  explicit Peer(Loop& loop) : heard(loop) {}
  void on_frame(Slice frame) override {
    frames.emplace_back(frame.view());
    heard.notify();
  }
  void on_close(Error error) override {
    closed = error.what;
    heard.notify();
  }

  Signal heard;
  std::vector<std::string> frames;
  std::string closed;
  std::unique_ptr<Channel> channel;
};

class Sockets : public ::testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::create_directory(socket.parent_path());
    listening = runtime
                    ->listen_local(socket,
                                   [this](const Runtime::Accept& accept) {
                                     server.channel = accept(server);
                                     server.heard.notify();
                                   })
                    .value();
    client.channel = runtime->connect_local(socket, client).value();
    ASSERT_TRUE(await(server, [&] { return server.channel != nullptr; }));
  }
  void TearDown() override { std::filesystem::remove_all(socket.parent_path()); }

  bool await(Peer& peer, const std::function<bool()>& holds) { return runtime->run(peer.heard.wait_for(30s, holds)); }
  std::string await_close(Peer& peer) {
    await(peer, [&] { return !peer.closed.empty(); });
    return peer.closed;
  }

  // Longer than a socket's address can be.
  std::filesystem::path socket =
      std::filesystem::temp_directory_path() / (std::string(120, 'a') + std::to_string(::getpid())) / "socket";
  std::unique_ptr<Runtime> runtime = Runtime::make();
  Peer server{*runtime};
  Peer client{*runtime};
  std::shared_ptr<void> listening;
};

TEST_F(Sockets, JoinFramesThatArriveInPiecesOfAnySize) {
  const std::string stream = prefix(3) + "abc" + prefix(0) + prefix(5) + "defgh";
  std::uint64_t sent = 0;
  for (std::size_t step = 1; step <= stream.size(); ++step) {
    for (std::size_t at = 0; at < stream.size(); at += step) {
      const Slice piece(stream.substr(at, step));
      client.channel->send({piece});
      for (sent += piece.size(); server.channel->bytes_received() < sent && server.closed.empty();) {
        runtime->run(server.heard.wait_for(50us, [] { return false; }));
      }
    }
    EXPECT_THAT(std::exchange(server.frames, {}), ElementsAre("abc", "", "defgh")) << step;
  }
}

TEST_F(Sockets, KeepABacklogOfMiddlingFramesApart) {
  std::vector<std::string> sent;
  for (std::size_t size = 5000; size < 200'000; size += 4001) {
    sent.emplace_back(size, static_cast<char>(size));
    client.channel->send({Slice(prefix(size) + sent.back())});
  }
  ASSERT_TRUE(await(server, [&] { return server.frames.size() == sent.size(); }));
  EXPECT_TRUE(server.frames == sent);
}

TEST_F(Sockets, DeliverAnAnswerThatWasSentJustBeforeClosing) {
  server.channel->send({Slice(prefix(3) + "bye")});
  server.channel.reset();
  await_close(client);
  EXPECT_THAT(client.frames, ElementsAre("bye"));
}

TEST_F(Sockets, CarryALargeFrameOfManyPiecesAndTheOneAfterIt) {
  std::string large;
  protocol::Frame frame{Slice()};
  for (int piece = 0; piece < 200; ++piece) {
    frame.emplace_back(std::to_string(piece) + std::string(20'000, '.'));
    large += frame.back().view();
  }
  frame.front() = Slice(prefix(large.size()));
  client.channel->send(frame);
  client.channel->send({Slice(prefix(1) + "z")});

  ASSERT_TRUE(await(server, [&] { return server.frames.size() == 2; }));
  EXPECT_TRUE(server.frames.front() == large);
  EXPECT_EQ(server.frames.back(), "z");
}

TEST_F(Sockets, CloseOnAFrameOverTheLimit) {
  client.channel->send({Slice(prefix(max_frame_bytes + 1))});
  EXPECT_THAT(await_close(server), HasSubstr("over the limit"));
  EXPECT_THAT(await_close(client), HasSubstr("closed the connection"));
}

TEST_F(Sockets, AreOpenToTheirOwnerAloneAndOnlyWhileListening) {
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(socket).permissions(), perms::owner_read | perms::owner_write);
  listening.reset();
  EXPECT_THAT(runtime->connect_local(socket, client).error().what, HasSubstr("refused"));
}

TEST_F(Sockets, ReportARefusedTcpConnectionAndSendWhatWasQueuedOnAnAcceptedOne) {
  const int port_holder = ::socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in bound{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof bound;
  ASSERT_EQ(::bind(port_holder, reinterpret_cast<sockaddr*>(&bound), size), 0);
  ASSERT_EQ(::getsockname(port_holder, reinterpret_cast<sockaddr*>(&bound), &size), 0);
  const Address address{"127.0.0.1", ntohs(bound.sin_port)};
  client.channel = runtime->connect(address, client);
  EXPECT_THAT(await_close(client), HasSubstr("refused"));

  ASSERT_EQ(::listen(port_holder, 1), 0);
  const std::jthread echo([&] {
    const int accepted = ::accept(port_holder, nullptr, nullptr);
    for (char byte = 0; ::read(accepted, &byte, 1) == 1 && ::write(accepted, &byte, 1) == 1 && byte != '!';) continue;
    ::close(accepted);
    ::close(port_holder);
  });
  client.channel = runtime->connect(address, client);
  client.channel->send({Slice(prefix(3) + "hi!")});
  await(client, [&] { return !client.frames.empty(); });
  EXPECT_THAT(client.frames, ElementsAre("hi!"));
}

TEST(Runtime, OffloadsWorkToAnotherThreadAndWaitsForIt) {
  const auto runtime = Runtime::make();
  std::thread::id worker = std::this_thread::get_id();
  runtime->run(runtime->offload([&] { worker = std::this_thread::get_id(); }));
  EXPECT_NE(worker, std::this_thread::get_id());
}

TEST(Runtime, ReleasesWhatOffloadedWorkHoldsOnItsOwnThread) {
  const auto runtime = Runtime::make();
  std::thread::id releaser;
  std::shared_ptr<void> held(nullptr, [&](void* /*nothing*/) { releaser = std::this_thread::get_id(); });
  runtime->run(runtime->offload_parallel([held = std::move(held)] {}));
  EXPECT_EQ(releaser, std::this_thread::get_id());
}

}  // namespace
}  // namespace antipode::net
