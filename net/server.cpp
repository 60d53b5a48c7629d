#include "net/server.h"

#include <fmt/format.h>

#include <deque>
#include <optional>

#include "base/log.h"

namespace antipode::net {

class Server::Session final : public Channel::Listener {
 public:
  Session(Server& server, const Accept& accept, bool trusted)
      : server_(server),
        channel_(accept(*this)),
        peer_{.host = channel_->peer_host(), .trusted = trusted, .takes_files = channel_->sends_files()},
        closing_(server.loop_),
        handlers_(server.loop_) {
    if (trusted || !server.service_.wants_logins()) return;
    if (server.strangers_.size() >= server.limits_.strangers) {
      server.strangers_.front()->turn_away("too many connections have yet to log in, and it is the oldest");
    }
    stranger_ = server.strangers_.insert(server.strangers_.end(), this);
    channel_->limit_frames(server.limits_.stranger_frame_bytes);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override { leave_strangers(); }

  // Ends once the connection has closed and the requests that must finish have.
  Task<> run() {
    if (stranger_) {
      co_await closing_.wait_for(server_.limits_.stranger_time, [this] { return !channel_ || !stranger_; });
      if (channel_ && stranger_)
        turn_away(fmt::format("it has not logged in within {} s", server_.limits_.stranger_time / 1s));
    }
    std::uint64_t seen = 0;
    while (channel_) {
      co_await closing_.wait_for(server_.limits_.idle);
      if (!channel_ || peer_.trusted) continue;
      const std::uint64_t progress = channel_->bytes_received() + bytes_queued_ever_ - channel_->bytes_unsent();
      if (progress == std::exchange(seen, progress) && started_ == 0) channel_.reset();
    }
    // A producer that wants no answer may leave right after its last request.
    pump();
    while (started_ > 0 && requests_.front().manner != Manner::waiting) co_await closing_.wait();
  }

 private:
  struct Request {
    protocol::Frame pieces;
    std::size_t size = 0;
    Manner manner = Manner::alone;
    std::optional<Result<Reply>> reply;
  };

  void leave_strangers() {
    if (stranger_) server_.strangers_.erase(*stranger_);
    stranger_.reset();
  }

  void turn_away(std::string reason) {
    leave_strangers();
    if (channel_)
      on_close({.what = std::move(reason), .fix = "if it is a client, give it SASL settings or a certificate"});
  }

  void on_frame(Slice frame) override { on_pieces({std::move(frame)}); }

  void on_pieces(protocol::Frame pieces) override {
    if (!std::exchange(heard_, true)) {
      peer_.encrypted = channel_->encrypted();
      peer_.certificate_name = channel_->peer_certificate_name();
    }
    Request& request = requests_.emplace_back();
    for (const Slice& piece : pieces) request.size += piece.size();
    request.manner = server_.service_.manner(pieces);
    request.pieces = std::move(pieces);
    bytes_unanswered_ += request.size;
    pump();
  }

  void on_drained() override { pump(); }

  void on_close(Error error) override {
    if (!error.fix.empty()) server_.warn(peer_.host, error);
    channel_.reset();
    closing_.notify();
  }

  void pump() {
    if (std::exchange(pumping_, true)) return;
    for (send_finished(); may_start(); send_finished()) handlers_.spawn(handle(requests_[started_++]));
    pumping_ = false;
    const ServerLimits& limits = server_.limits_;
    if (channel_) {
      channel_->set_reading(stranger_
                                ? requests_.empty()
                                : requests_.size() < limits.queued_requests && bytes_unanswered_ < limits.queued_bytes);
    } else {
      closing_.notify();
    }
  }

  [[nodiscard]] bool may_start() const {
    if (started_ == requests_.size()) return false;
    const bool overlaps = requests_[started_].manner == Manner::overlapping;
    const std::size_t room = stranger_ ? server_.limits_.stranger_frame_bytes : server_.limits_.queued_bytes;
    if (channel_ ? channel_->bytes_unsent() >= room : !overlaps) return false;
    return started_ == 0 || (overlaps && requests_.front().manner == Manner::overlapping);
  }

  Task<> handle(Request& request) {
    request.reply = co_await server_.service_.answer(std::move(request.pieces), peer_);
    if (stranger_ && !peer_.principal.empty()) {
      leave_strangers();
      if (channel_) channel_->limit_frames(server_.limits_.frame_bytes);
    }
    pump();
  }

  void send_finished() {
    for (; started_ > 0 && requests_.front().reply; --started_) {
      Result<Reply> reply = std::move(*requests_.front().reply);
      bytes_unanswered_ -= requests_.front().size;
      requests_.pop_front();
      if (reply) {
        send(std::move(*reply));
      } else {
        server_.warn(peer_.host, reply.error());
        channel_.reset();
        while (requests_.size() >= started_) requests_.pop_back();
      }
    }
  }

  void send(Reply reply) {
    if (!channel_ || reply.frame.empty()) return;
    bytes_queued_ever_ += load_big_endian<std::uint32_t>(&reply.frame.front().view().front());
    reply.files.empty() ? channel_->send(std::move(reply.frame)) : channel_->send_with_files(reply.frame, reply.files);
  }

  Server& server_;
  std::unique_ptr<Channel> channel_;  // Null once closed.
  Peer peer_;
  std::deque<Request> requests_;
  std::size_t started_ = 0;  // That many at the front of `requests_`.
  std::size_t bytes_unanswered_ = 0;
  std::uint64_t bytes_queued_ever_ = 0;
  bool pumping_ = false;
  bool heard_ = false;
  std::optional<std::list<Session*>::iterator> stranger_;  // Until it has logged in.
  Signal closing_;
  TaskGroup handlers_;
};

void Server::serve(const Accept& accept, bool trusted) {
  if (trusted || counted_ < limits_.connections) {
    sessions_.spawn(run_session(accept, trusted));
    return;
  }
  warn({}, {.what = fmt::format("there are already {} connections, which is the limit", counted_),
            .fix = "close idle clients, or raise the limit on open files (ulimit -n)"});
}

Task<> Server::run_session(const Accept& accept, bool trusted) {
  Session session(*this, accept, trusted);
  if (!trusted) ++counted_;
  co_await session.run();
  if (!trusted) --counted_;
}

void Server::warn(const std::string& host, const Error& error) {
  if (loop_.now() < quiet_until_) return;
  quiet_until_ = loop_.now() + 1s;
  log::warning("closing a connection{}{}: {}{}{}", host.empty() ? "" : " from ", host, error.what,
               error.fix.empty() ? "" : "; ", error.fix);
}

}  // namespace antipode::net
