#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "broker/call.h"
#include "net/sasl_server.h"
#include "protocol/sasl_messages.h"

namespace antipode::broker {

// Finds out who is at the other end of each connection, from its certificate or by SASL, and sets `Peer::principal`.
class Logins {
 public:
  // A SASL login lasts for `session` at most. The client then logs in again, on the same connection or on a new one.
  Logins(Loop& loop, net::SaslServer sasl, Duration session) : loop_(loop), sasl_(std::move(sasl)), session_(session) {}

  [[nodiscard]] Result<> check() const { return sasl_.check(); }

  // Whether the peer may now send this request. An error closes the connection.
  Result<> admit(net::Peer& peer, const protocol::Api& api) const;

  protocol::SaslHandshakeResponse handle(const protocol::SaslHandshakeRequest& request, Call& call);
  Task<protocol::SaslAuthenticateResponse> handle(protocol::SaslAuthenticateRequest request, Call& call);

  // After version 0 of the handshake, frames hold bare tokens.
  [[nodiscard]] static bool expects_bare_token(const net::Peer& peer);
  Task<Result<net::Reply>> answer_bare_token(Slice token, net::Peer& peer);

 private:
  Task<Result<std::string>> advance(Slice token, net::Peer& peer);
  void note_failure(const net::Peer& peer, std::string_view reason);

  Loop& loop_;
  net::SaslServer sasl_;
  Duration session_;
  Time log_budget_until_;
  int log_budget_ = 0;
};

}  // namespace antipode::broker
