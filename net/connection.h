#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/loop.h"
#include "net/channel.h"
#include "protocol/wire.h"

namespace antipode::net {

class Credentials;  // In net/credentials.h.

// Pipelined requests to one broker. It connects on demand, agrees on versions, logs in and stays so, honours
// throttling, and gives up on a broker that goes silent. Replies come in the order of their requests.
class Connection final : private Channel::Listener {
 public:
  static constexpr Duration patience = 10s;

  Connection(Loop& loop, Network& network, Address address, std::shared_ptr<Credentials> credentials = {});
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() override = default;

  // After success, `call` sends without waiting. For a short while after a failure this fails at once, the same way.
  // If either end refuses the other's credentials, the error's code is that of sasl_authentication_failed.
  Task<Result<>> ready();

  // The newest version that both ends know. Requires ready().
  [[nodiscard]] Result<std::int16_t> version(const protocol::Api& api) const;

  // `hold` is how long the broker may rightly keep the request. An error is in doubt unless nothing was sent.
  template <class Request>
  Task<Result<typename Request::Response>> call(Request request, Duration hold = {}) {
    if (!usable()) {
      if (auto made = co_await ready(); !made) co_return fail(made.error());
    }
    const auto agreed = version(Request::api);
    if (!agreed) co_return fail(agreed.error());
    const auto exchange = send(protocol::encode_request(request, *agreed, next_correlation_id_), hold);
    const auto frame = co_await reply(*exchange);
    if (!frame) co_return fail(frame.error());
    auto response = protocol::decode_response<Request>(*frame, *agreed, exchange->later_pieces);
    if (!response) co_return fail(close(response.error()));
    throttle(std::chrono::milliseconds(response->throttle_time_ms));
    co_return std::move(response);
  }

 private:
  class Opening;  // What is said before the first request, and said again to renew a session.
  struct Exchange {
    std::int32_t correlation_id;
    Duration allowed;
    Signal answered;
    std::optional<Result<Slice>> reply;
    protocol::Frame later_pieces;
  };

  [[nodiscard]] bool usable() const { return !connecting_ && !versions_.empty() && loop_.now() >= throttled_until_; }
  Task<> connect();
  std::shared_ptr<Exchange> send(protocol::Frame frame, Duration hold);
  Task<Result<Slice>> reply(Exchange& exchange);
  void throttle(Duration span);
  Error close(Error error);
  void on_frame(Slice frame) override;
  void on_pieces(protocol::Frame pieces) override;
  void on_close(Error error) override;

  Loop& loop_;
  Network& network_;
  Address address_;
  std::shared_ptr<Credentials> credentials_;
  std::unique_ptr<Channel> channel_;
  std::map<std::int16_t, protocol::Versions> versions_;  // Empty until the broker has listed them.
  std::deque<std::shared_ptr<Exchange>> exchanges_;
  // While a session is being renewed, the frames of the last exchanges wait here.
  std::optional<std::vector<protocol::Frame>> held_;
  std::int32_t next_correlation_id_ = 0;
  Time heard_at_;
  std::uint64_t heard_bytes_ = 0;
  Time throttled_until_;
  bool connecting_ = false;
  Signal connected_;
  Error failure_;
  Time retry_at_;
  Backoff backoff_;
  TaskGroup tasks_;
  std::optional<TaskGroup> renewal_;
};

}  // namespace antipode::net
