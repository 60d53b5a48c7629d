#include "net/connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "protocol/cluster_messages.h"

namespace antipode::net {
namespace {

// A large request may take long to leave over a slow link, during which the broker is rightly silent.
constexpr Duration upload_time_per_byte = 8us;
constexpr Duration longest_throttle = 5min;

}  // namespace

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
  using protocol::ApiVersionsRequest;
  connecting_ = true;
  heard_bytes_ = 0;
  channel_ = network_.connect(address_, *this);
  const auto exchange = send(protocol::encode_request(ApiVersionsRequest{}, 0, next_correlation_id_), {});
  if (const auto frame = co_await reply(*exchange); frame && channel_) {
    const auto response = protocol::decode_response<ApiVersionsRequest>(*frame, 0);
    if (response && !response->api_keys.empty()) {
      for (const auto& api : response->api_keys) versions_[api.api_key] = {api.min_version, api.max_version};
    } else {
      close(response ? protocol::to_error(response->error_code, "asking for versions") : response.error());
    }
  }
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
  channel_->send(std::move(frame));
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
  versions_.clear();
  channel_.reset();
  return error;
}

void Connection::on_frame(Slice frame) {
  ByteReader reader(frame.view());
  const auto correlation_id = reader.big_endian<std::int32_t>();
  if (!reader.ok() || exchanges_.empty() || exchanges_.front()->correlation_id != correlation_id) {
    close({.what = "the reply is not Kafka's protocol", .fix = "check that this is a plaintext Kafka listener"});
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

void Connection::on_close(Error error) { close(std::move(error)); }

}  // namespace antipode::net
