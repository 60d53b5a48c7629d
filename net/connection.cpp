#include "net/connection.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "base/printable.h"
#include "config/addresses.h"
#include "net/credentials.h"
#include "net/refusal.h"
#include "protocol/cluster_messages.h"
#include "protocol/sasl_messages.h"

namespace antipode::net {
namespace {

// A large request may take long to leave over a slow link, during which the broker is rightly silent.
constexpr Duration upload_time_per_byte = 8us;
constexpr Duration longest_throttle = 5min;
constexpr int most_login_steps = 8;
constexpr std::size_t longest_reason = 500;
constexpr Duration least_renewal_gap = 1100ms;  // Kafka refuses two within a second.
constexpr std::int64_t longest_session_ms = to_ms(24h * 365);

Error handshake_error(const protocol::SaslHandshakeResponse& response, config::Mechanism mechanism) {
  if (response.error_code != protocol::ErrorCode::unsupported_sasl_mechanism || response.mechanisms.empty()) {
    return refusal(fmt::format("the listener does not use SASL ({})", response.error_code),
                   "give the address of a SASL listener, or remove 'sasl'");
  }
  const std::string offered = printable(fmt::to_string(fmt::join(response.mechanisms, ", ")));
  return refusal(fmt::format("the broker does not offer {}, only {}", mechanism, offered.substr(0, longest_reason)),
                 "change sasl.mechanism");
}

}  // namespace

class Connection::Opening {
 public:
  explicit Opening(Connection& connection) : on_(connection), credentials_(connection.credentials_.get()) {}

  // An error has yet to close the connection, if it is still open.
  Task<Result<>> open() {
    if (credentials_ != nullptr) {
      if (auto prepared = co_await prepare(); !prepared) co_return prepared;
    }
    on_.channel_ = credentials_ != nullptr && credentials_->tls()
                       ? on_.network_.connect_tls(on_.address_, credentials_->tls(), on_)
                       : on_.network_.connect(on_.address_, on_);
    if (auto agreed = co_await agree_on_versions(); !agreed || !login_) co_return agreed;
    auto entered = co_await log_in();
    if (entered && renew_at_) on_.renewal_.emplace(on_.loop_).spawn(keep_session(on_, *renew_at_));
    co_return entered;
  }

 private:
  // Holds other requests back only for the exchange itself, so that none fails and all keep their order.
  static Task<> keep_session(Connection& on, Time due) {
    for (std::optional<Time> next = due; next;) {
      co_await on.loop_.sleep(*next - on.loop_.now());
      if (!on.channel_) co_return;
      Opening again(on);
      Result<> renewed = co_await again.prepare();
      if (renewed && on.channel_) {
        on.held_.emplace();
        renewed = co_await again.log_in();
      }
      if (!on.channel_) co_return;
      if (!renewed) {
        on.close(renewed.error());
        co_return;
      }
      for (protocol::Frame& frame : std::exchange(on.held_, {}).value_or(std::vector<protocol::Frame>{}))
        on.channel_->send(std::move(frame));
      next = again.renew_at_;
    }
  }

  // Reads files and gets tokens or tickets, before any broker waits for us.
  Task<Result<>> prepare() {
    if (credentials_->exposed() && config::reach_of(on_.address_.host) != config::Reach::loopback) {
      co_return fail(fmt::format("{} would send its secret in clear", credentials_->sasl()->mechanism),
                     "add tls = true, or use SCRAM");
    }
    const auto outcome = std::make_shared<Result<std::unique_ptr<SaslClient>>>();
    std::function<void()> work = [outcome, credentials = credentials_, host = on_.address_.host] {
      if (credentials->tls()) {
        if (const auto loaded = credentials->tls()->refresh(); !loaded) *outcome = fail(loaded.error());
      }
      if (*outcome && credentials->sasl() != nullptr) *outcome = credentials->begin_login(host);
    };
    co_await credentials_->offload(std::move(work));
    if (!*outcome) co_return fail(outcome->error());
    login_ = std::move(**outcome);
    co_return {};
  }

  Task<Result<>> agree_on_versions() {
    const auto response = co_await ask(protocol::ApiVersionsRequest{}, 0);
    if (!response) co_return fail(response.error());
    if (response->api_keys.empty()) co_return fail(protocol::to_error(response->error_code, "asking for versions"));
    for (const auto& api : response->api_keys) on_.versions_[api.api_key] = {api.min_version, api.max_version};
    co_return {};
  }

  Task<Result<>> log_in() {
    const config::Mechanism mechanism = credentials_->sasl()->mechanism;
    const auto handshake = co_await ask(protocol::SaslHandshakeRequest{fmt::to_string(mechanism)},
                                        on_.version(protocol::SaslHandshakeRequest::api));
    if (!handshake) co_return fail(handshake.error());
    if (handshake->error_code != protocol::ErrorCode::none) co_return fail(handshake_error(*handshake, mechanism));
    auto exchanged = co_await exchange_tokens();
    if (!exchanged && is_refusal(exchanged.error())) credentials_->refused();
    co_return exchanged;
  }

  Task<Result<>> exchange_tokens() {
    Slice challenge;
    for (int step = 0; step < most_login_steps; ++step) {
      const auto response = std::make_shared<Result<std::optional<std::string>>>();
      std::function<void()> work = [response, login = login_, challenge] {
        *response = login->respond(challenge.view());
      };
      co_await credentials_->offload(std::move(work));
      if (!*response) co_return fail(response->error());
      const std::optional<std::string>& token = **response;
      if (!token) co_return {};
      const auto answer = co_await ask(protocol::SaslAuthenticateRequest{Slice(*token)},
                                       on_.version(protocol::SaslAuthenticateRequest::api));
      if (!answer) co_return fail(answer.error());
      if (answer->error_code != protocol::ErrorCode::none) {
        const std::string reason = answer->error_message.value_or(fmt::to_string(answer->error_code));
        co_return fail(login_->refused(printable(reason.substr(0, longest_reason))));
      }
      challenge = answer->auth_bytes;
      if (answer->session_lifetime_ms > 0) {
        // Early enough for requests that queue at the broker, and late enough to find a new token.
        const Duration lifetime = 1ms * std::min(answer->session_lifetime_ms, longest_session_ms);
        renew_at_ = on_.loop_.now() + std::max(lifetime / 10 * 6, least_renewal_gap);
      }
    }
    co_return fail("the broker's SASL exchange does not end");
  }

  // Goes ahead of the requests that are held.
  template <class Request>
  Task<Result<typename Request::Response>> ask(Request request, Result<std::int16_t> version) {
    if (!on_.channel_) co_return fail(on_.failure_);
    if (!version) co_return fail(version.error());
    auto held = std::exchange(on_.held_, {});
    const auto exchange = on_.send(protocol::encode_request(request, *version, on_.next_correlation_id_), {});
    if (held)
      std::rotate(on_.exchanges_.rbegin(), on_.exchanges_.rbegin() + 1,
                  on_.exchanges_.rbegin() + 1 + std::ssize(*held));
    on_.held_ = std::move(held);
    const auto frame = co_await on_.reply(*exchange);
    if (!frame) co_return fail(frame.error());
    co_return protocol::decode_response<Request>(*frame, *version);
  }

  Connection& on_;
  Credentials* credentials_;
  std::shared_ptr<SaslClient> login_;
  std::optional<Time> renew_at_;
};

Connection::Connection(Loop& loop, Network& network, Address address, std::shared_ptr<Credentials> credentials)
    : loop_(loop),
      network_(network),
      address_(std::move(address)),
      credentials_(std::move(credentials)),
      connected_(loop),
      tasks_(loop) {}

Task<Result<>> Connection::ready() {
  while (loop_.now() < throttled_until_) co_await loop_.sleep(throttled_until_ - loop_.now());
  if (!channel_ && !connecting_ && loop_.now() >= retry_at_) tasks_.spawn(connect());
  while (connecting_) co_await connected_.wait();
  if (versions_.empty()) co_return fail(failure_);
  co_return {};
}

Task<> Connection::connect() {
  connecting_ = true;
  renewal_.reset();
  heard_bytes_ = 0;
  next_correlation_id_ = 0;
  failure_ = {};
  Opening opening(*this);
  const auto opened = co_await opening.open();
  // A broker hangs up right after it has said why it refuses us.
  if (!opened && (failure_.what.empty() || (is_refusal(opened.error()) && !is_refusal(failure_))))
    close(opened.error());
  if (!channel_) versions_.clear();
  if (versions_.empty()) retry_at_ = loop_.now() + backoff_.next(loop_.now());
  connecting_ = false;
  connected_.notify();
}

Result<std::int16_t> Connection::version(const protocol::Api& api) const {
  const std::int16_t oldest = std::max(api.versions.min, api.client_floor);
  if (const auto theirs = versions_.find(api.key); theirs != versions_.end()) {
    const std::int16_t newest = std::min(api.versions.max, theirs->second.max);
    if (newest >= std::max(oldest, theirs->second.min)) return newest;
  }
  return fail(fmt::format("{} does not offer {} in versions {} to {}", address_, api.name, oldest, api.versions.max),
              "use Apache Kafka 2.8 or later");
}

std::shared_ptr<Connection::Exchange> Connection::send(protocol::Frame frame, Duration hold) {
  Duration allowed = patience + hold;
  for (const Slice& piece : frame) allowed += upload_time_per_byte * static_cast<std::int64_t>(piece.size());
  if (exchanges_.empty()) heard_at_ = loop_.now();
  exchanges_.push_back(std::make_shared<Exchange>(next_correlation_id_, allowed, Signal(loop_)));
  next_correlation_id_ =
      next_correlation_id_ == std::numeric_limits<std::int32_t>::max() ? 0 : next_correlation_id_ + 1;
  if (held_) {
    held_->push_back(std::move(frame));
  } else {
    channel_->send(std::move(frame));
  }
  return exchanges_.back();
}

Task<Result<Slice>> Connection::reply(Exchange& exchange) {
  while (!exchange.reply) {
    const Duration allowed = exchanges_.front()->allowed;
    const Time deadline = std::max(heard_at_, throttled_until_) + allowed;
    if (loop_.now() < deadline) {
      co_await exchange.answered.wait_until(deadline);
    } else if (channel_->bytes_received() != heard_bytes_) {  // A long reply is still arriving.
      heard_bytes_ = channel_->bytes_received();
      heard_at_ = loop_.now();
    } else {
      close({.what = fmt::format("no answer in {} s", allowed / 1s)});
    }
  }
  co_return std::move(*exchange.reply);
}

void Connection::throttle(Duration span) {
  if (span > 0s) throttled_until_ = std::max(throttled_until_, loop_.now() + std::min(span, longest_throttle));
}

Error Connection::close(Error error) {
  error.what = fmt::format("{}: {}", address_, error.what);
  error.outcome = Outcome::retryable;
  failure_ = error;
  error.outcome = Outcome::in_doubt;
  for (const auto& exchange : exchanges_) {
    exchange->reply = fail(error);
    exchange->answered.notify();
  }
  exchanges_.clear();
  held_.reset();
  versions_.clear();
  channel_.reset();
  return error;
}

void Connection::on_frame(Slice frame) {
  ByteReader reader(frame.view());
  const auto correlation_id = reader.big_endian<std::int32_t>();
  const std::size_t sent = exchanges_.size() - (held_ ? held_->size() : 0);
  if (!reader.ok() || sent == 0 || exchanges_.front()->correlation_id != correlation_id) {
    close({.what = "the reply is not Kafka's protocol", .fix = "check that this is a Kafka listener"});
    return;
  }
  heard_at_ = loop_.now();
  heard_bytes_ = channel_->bytes_received();
  exchanges_.front()->reply = std::move(frame);
  exchanges_.front()->answered.notify();
  exchanges_.pop_front();
}

void Connection::on_pieces(protocol::Frame pieces) {
  if (!exchanges_.empty()) exchanges_.front()->later_pieces.assign(pieces.begin() + 1, pieces.end());
  on_frame(std::move(pieces.front()));
}

void Connection::on_close(Error error) {
  // A listener that wants SASL lists its versions, and hangs up on the next request without a word.
  const bool on_first_request = !exchanges_.empty() && exchanges_.front()->correlation_id == 1;
  if (on_first_request && error.fix.empty() && (!credentials_ || credentials_->sasl() == nullptr)) {
    error.what += " at the first request, as a listener that requires SASL does";
    error.fix = "if it does, set 'sasl'; otherwise see the broker's log";
  }
  close(std::move(error));
}

}  // namespace antipode::net
