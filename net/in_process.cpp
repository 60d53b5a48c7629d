#include "net/in_process.h"

#include <deque>

namespace antipode::net {
namespace {

// One direction of a connection.
struct Pipe {
  Signal changed;
  Channel::Listener* reader = nullptr;  // Null once its end is closed.
  bool writer_closed = false;
  bool reading = true;
  std::deque<protocol::Frame> frames;
  std::uint64_t bytes = 0;
};

Task<> deliver(std::shared_ptr<Pipe> pipe) {
  co_await pipe->changed.wait();
  while (pipe->reader != nullptr) {
    if (pipe->reading && !pipe->frames.empty()) {
      protocol::Frame frame = std::move(pipe->frames.front());
      pipe->frames.pop_front();
      pipe->reader->on_pieces(std::move(frame));
    } else if (pipe->writer_closed && pipe->frames.empty()) {
      std::exchange(pipe->reader, nullptr)->on_close({.what = "the other end closed the connection"});
    } else {
      co_await pipe->changed.wait();
    }
  }
}

class End final : public Channel {
 public:
  End(std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out, Listener& listener)
      : in_(std::move(in)), out_(std::move(out)) {
    in_->reader = &listener;
  }
  End(const End&) = delete;
  End& operator=(const End&) = delete;
  ~End() override {
    in_->reader = nullptr;
    in_->changed.notify();
    out_->writer_closed = true;
    out_->changed.notify();
  }

  void send(protocol::Frame frame) override {
    for (const Slice& piece : frame) out_->bytes += piece.size();
    frame.front() = frame.front().share(frame.front().view().substr(sizeof(std::int32_t)));
    out_->frames.push_back(std::move(frame));
    out_->changed.notify();
  }
  [[nodiscard]] std::uint64_t bytes_received() const override { return in_->bytes; }
  void set_reading(bool on) override {
    if (!std::exchange(in_->reading, on)) in_->changed.notify();
  }

 private:
  std::shared_ptr<Pipe> in_;
  std::shared_ptr<Pipe> out_;
};

}  // namespace

std::unique_ptr<Channel> InProcessNetwork::connect(const Address& /*address*/, Channel::Listener& listener) {
  const auto requests = std::make_shared<Pipe>(Signal(loop_));
  const auto replies = std::make_shared<Pipe>(Signal(loop_));
  deliveries_.spawn(deliver(requests));
  deliveries_.spawn(deliver(replies));
  on_connection_([&](Channel::Listener& server) { return std::make_unique<End>(requests, replies, server); });
  if (requests->reader == nullptr) {
    replies->writer_closed = true;
    replies->changed.notify();
  }
  return std::make_unique<End>(replies, requests, listener);
}

}  // namespace antipode::net
