#include "broker/router.h"

#include <fmt/format.h>

namespace antipode::broker {

using protocol::ApiVersionsRequest;

Router::Router(std::optional<Guard> guard) : guard_(guard) {
  if (guard)
    add_for<Audience::anyone, protocol::SaslHandshakeRequest, protocol::SaslAuthenticateRequest>(guard->logins);
  add<ApiVersionsRequest, Audience::anyone>(
      [this](const ApiVersionsRequest& /*request*/, const Call& call) { return versions(call.peer->trusted); });
}

protocol::ApiVersionsResponse Router::versions(bool trusted) const {
  protocol::ApiVersionsResponse response;
  for (const auto& [key, route] : routes_) {
    if (route.audience == Audience::trusted && !trusted) continue;
    response.api_keys.push_back({.api_key = key,
                                 .min_version = route.options.advertise_from.value_or(route.api.versions.min),
                                 .max_version = route.api.versions.max});
  }
  return response;
}

net::Manner Router::manner(const protocol::Frame& request) const {
  const auto route = routes_.find(ByteReader(request.front().view()).big_endian<std::int16_t>());
  return route == routes_.end() ? net::Manner::alone : route->second.options.manner;
}

Task<Result<net::Reply>> Router::answer(protocol::Frame request, net::Peer& peer) {
  if (guard_ && Logins::expects_bare_token(peer)) {
    co_return co_await guard_->logins.answer_bare_token(std::move(request.front()), peer);
  }
  const auto header = protocol::peek_request(request.front());
  if (!header) co_return fail(header.error());
  const auto found = routes_.find(header->api_key);
  if (found == routes_.end() || (found->second.audience == Audience::trusted && !peer.trusted)) {
    if (header->api_key == protocol::SaslHandshakeRequest::api.key) {
      co_return fail("it wants to log in, and authentication is off", "set users or keytab under [local]");
    }
    co_return fail(fmt::format("local logs do not serve API key {}", header->api_key),
                   "use a client that asks for versions first");
  }
  const Route& route = found->second;
  if (guard_ && !peer.trusted) {
    if (const auto admitted = guard_->logins.admit(peer, route.api); !admitted) co_return fail(admitted.error());
  }
  if (route.api.key == ApiVersionsRequest::api.key && !route.api.versions.contains(header->version)) {
    // Clients open with their newest version, and learn ours from this answer.
    protocol::ApiVersionsResponse response = versions(peer.trusted);
    response.error_code = protocol::ErrorCode::unsupported_version;
    co_return net::Reply{.frame = protocol::encode_response<ApiVersionsRequest>(response, 0, header->correlation_id)};
  }
  if (request.front().size() > route.options.max_bytes) {
    co_return fail(fmt::format("a {} request has {} bytes, over the limit of {}", route.api.name,
                               request.front().size(), route.options.max_bytes),
                   "send smaller requests");
  }

  Call call{.version = header->version, .client_id = header->client_id, .peer = &peer};
  auto frame = co_await route.serve(request, call, header->correlation_id);
  if (!frame) co_return fail(std::move(frame.error()));
  if (call.hang_up) co_return fail(std::move(*call.hang_up));
  if (call.silent) co_return net::Reply{};
  co_return net::Reply{.frame = std::move(*frame), .files = std::move(call.files)};
}

}  // namespace antipode::broker
