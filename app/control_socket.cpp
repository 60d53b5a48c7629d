#include "app/control_socket.h"

namespace antipode::app {
namespace {

constexpr auto socket_name = "control.sock";
constexpr Duration patience = 6s;

class Peer final : public net::Channel::Listener {
 public:
  explicit Peer(Loop& loop) : heard_(loop) {}

  void attach(std::unique_ptr<net::Channel> channel) { channel_ = std::move(channel); }

  void send(const Json& json) {
    const std::string text = dump(json);
    std::string frame;
    append_big_endian(frame, static_cast<std::uint32_t>(text.size()));
    channel_->send({Slice(frame + text)});
  }

  // Nothing if the other end closes, stays silent, or sends something other than an object.
  Task<std::optional<Json>> receive() {
    co_await heard_.wait_for(patience, [this] { return frame_ || closed_; });
    if (!frame_) co_return std::nullopt;
    Json json = Json::parse(std::exchange(frame_, {})->view(), nullptr, false);
    if (!json.is_object()) co_return std::nullopt;
    co_return std::make_optional(std::move(json));
  }

 private:
  void on_frame(Slice frame) override {
    frame_ = std::move(frame);
    heard_.notify();
  }
  void on_close(Error /*error*/) override {
    closed_ = true;
    heard_.notify();
  }

  Signal heard_;
  std::optional<Slice> frame_;
  bool closed_ = false;
  std::unique_ptr<net::Channel> channel_;
};

}  // namespace

Result<> ControlServer::listen(const std::filesystem::path& data_dir) {
  return runtime_
      .listen_local(data_dir / socket_name, [this](const net::Runtime::Accept& accept) { tasks_.spawn(serve(accept)); })
      .transform([this](std::shared_ptr<void> handle) { listening_ = std::move(handle); });
}

Task<> ControlServer::serve(const net::Runtime::Accept& accept) {
  Peer peer(runtime_);
  peer.attach(accept(peer));
  auto question = co_await peer.receive();
  if (!question) co_return;
  peer.send(co_await handler_(std::move(*question)));
  co_await peer.receive();  // Closing first could cut off a long answer.
}

Task<std::optional<Json>> ask_daemon(net::Runtime& runtime, std::filesystem::path data_dir, Json question) {
  Peer peer(runtime);
  auto channel = runtime.connect_local(data_dir / socket_name, peer);
  if (!channel) co_return std::nullopt;
  peer.attach(std::move(*channel));
  peer.send(question);
  co_return co_await peer.receive();
}

}  // namespace antipode::app
