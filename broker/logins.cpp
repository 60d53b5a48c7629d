#include "broker/logins.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/log.h"
#include "broker/refusal.h"
#include "config/addresses.h"
#include "config/security.h"
#include "protocol/cluster_messages.h"

namespace antipode::broker {
namespace {

using protocol::SaslAuthenticateRequest;
using protocol::SaslHandshakeRequest;

constexpr Duration failure_delay = 100ms;
constexpr int failures_logged_a_minute = 100;

// What we remember of a connection that has begun a handshake.
struct Login {
  std::shared_ptr<net::SaslExchange> exchange;  // While one is under way.
  std::string mechanism;
  bool bare = false;
  bool failed = false;
  std::optional<Time> expires;  // Set by the first success.
};

Login* login_of(const net::Peer& peer) { return static_cast<Login*>(peer.login.get()); }

bool expects_token(const net::Peer& peer) { return peer.login && login_of(peer)->exchange; }

bool confidential(const net::Peer& peer) {
  return peer.encrypted || peer.host.empty() || config::reach_of(peer.host) == config::Reach::loopback;
}

}  // namespace

Result<> Logins::admit(net::Peer& peer, const protocol::Api& api) const {
  const Login* login = login_of(peer);
  if (login == nullptr && peer.principal.empty() && peer.certificate_name) {
    peer.principal = "User:" + *peer.certificate_name;
  }
  if (login != nullptr && login->failed) return fail("its login has failed");
  if (api.key == SaslAuthenticateRequest::api.key) return {};
  if (expects_token(peer)) return fail(fmt::format("it sent {} in the middle of a login", api.name));
  if (api.key == SaslHandshakeRequest::api.key || api.key == protocol::ApiVersionsRequest::api.key) return {};
  if (peer.principal.empty()) {
    return fail(fmt::format("it sent {} without logging in", api.name),
                "give the client SASL settings or a certificate");
  }
  if (login != nullptr && loop_.now() > login->expires) {
    return fail(fmt::format("the login of {:?} has expired", peer.principal));
  }
  return {};
}

protocol::SaslHandshakeResponse Logins::handle(const SaslHandshakeRequest& request, Call& call) {
  net::Peer& peer = *call.peer;
  if (!peer.login) peer.login = std::make_shared<Login>();
  Login& login = *login_of(peer);
  protocol::SaslHandshakeResponse response{.mechanisms = sasl_.mechanisms(confidential(peer))};
  if (std::ranges::contains(response.mechanisms, request.mechanism)) {
    login.exchange = sasl_.start(request.mechanism);
    login.mechanism = request.mechanism;
    login.bare = call.version == 0;
  } else {
    response.error_code = ErrorCode::unsupported_sasl_mechanism;
    note_failure(peer, fmt::format("it asked for the mechanism {:?}, and this connection offers [{}]",
                                   request.mechanism.substr(0, 20), fmt::join(response.mechanisms, ", ")));
  }
  return response;
}

Task<Result<std::string>> Logins::advance(Slice token, net::Peer& peer) {
  Login& login = *login_of(peer);
  const auto outcome = std::make_shared<Result<net::SaslExchange::Step>>();
  std::function<void()> work = [outcome, token, exchange = login.exchange] { *outcome = exchange->step(token.view()); };
  co_await loop_.offload(std::move(work));

  auto& step = *outcome;
  const std::string principal = "User:" + (step ? step->user.value_or("") : "");
  if (step && step->user && login.expires && principal != peer.principal) {
    step = fail(fmt::format("{:?} logged in again as {:?}", peer.principal, principal));
  }
  if (!step) {
    const std::string mechanism = login.mechanism;
    note_failure(peer, fmt::format("{}: {}", mechanism, step.error().what));
    co_await loop_.sleep(failure_delay);
    co_return refuse(ErrorCode::sasl_authentication_failed,
                     fmt::format("Authentication failed: invalid credentials for {}", mechanism));
  }
  if (step->user) {
    login.exchange.reset();
    login.expires = loop_.now() + std::min(session_, step->valid_for);
    // A certificate's rights may have opened a fetch session.
    if (std::exchange(peer.principal, principal) != principal) peer.memory.reset();
  }
  co_return std::move(step->reply);
}

Task<protocol::SaslAuthenticateResponse> Logins::handle(SaslAuthenticateRequest request, Call& call) {
  protocol::SaslAuthenticateResponse response;
  if (!expects_token(*call.peer)) co_return {.error_code = ErrorCode::illegal_sasl_state};
  auto reply = co_await advance(std::move(request.auth_bytes), *call.peer);
  if (!report(reply, response)) co_return response;
  response.auth_bytes = Slice(std::move(*reply));
  if (const Login& login = *login_of(*call.peer); !login.exchange && login.expires) {
    response.session_lifetime_ms = std::max<std::int64_t>(1, to_ms(*login.expires - loop_.now()));
  }
  co_return response;
}

bool Logins::expects_bare_token(const net::Peer& peer) { return expects_token(peer) && login_of(peer)->bare; }

Task<Result<net::Reply>> Logins::answer_bare_token(Slice token, net::Peer& peer) {
  const auto reply = co_await advance(std::move(token), peer);
  if (!reply) co_return fail(reply.error());
  // Kerberos ends with the client's turn.
  if (reply->empty() && login_of(peer)->mechanism == format_as(config::Mechanism::gssapi)) co_return net::Reply{};
  std::string frame;
  append_big_endian(frame, static_cast<std::uint32_t>(reply->size()));
  co_return net::Reply{.frame = {Slice(frame + *reply)}};
}

void Logins::note_failure(const net::Peer& peer, std::string_view reason) {
  *login_of(peer) = {.failed = true};
  if (loop_.now() >= log_budget_until_) {
    log_budget_until_ = loop_.now() + 1min;
    log_budget_ = failures_logged_a_minute;
  }
  if (log_budget_ == 0) return;
  log::warning("refused a login from {}: {}", peer.host, reason);
  if (--log_budget_ == 0) log::warning("further refused logins go unlogged for up to a minute");
}

}  // namespace antipode::broker
