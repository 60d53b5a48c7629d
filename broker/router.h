#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "broker/access_rules.h"
#include "broker/call.h"
#include "broker/logins.h"
#include "protocol/cluster_messages.h"
#include "protocol/wire.h"

namespace antipode::broker {

// Kafka's default. A larger frame closes the connection before it is read.
inline constexpr std::size_t max_request_bytes = std::size_t{100} << 20U;

struct RouteOptions {
  net::Manner manner = net::Manner::alone;
  // Small, because decoded lists take many times their size on the wire.
  std::size_t max_bytes = std::size_t{8} << 20U;
  std::optional<std::int16_t> advertise_from;
};

// Who may send a request once authentication is on.
enum class Audience : std::uint8_t {
  entitled,  // Those who have logged in, as far as its rule in access_rules.h allows.
  anyone,
  trusted,  // To others, the API does not exist, even with authentication off.
};

// What stands between clients and the handlers. Trusted peers pass it by.
struct Guard {
  Logins& logins;
  Authoriser& authoriser;
  const Catalog& catalog;
};

// Decodes each request, calls its handler and encodes the response. It answers ApiVersions from its routes.
class Router final : public net::Service {
 public:
  // Without a guard, authentication is off.
  explicit Router(std::optional<Guard> guard);
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  ~Router() override = default;

  // `handler(Request, Call&)` gives the response, or a Task of it.
  template <class Request, Audience audience = Audience::entitled, class Handler>
  void add(Handler handler, RouteOptions options = {}) {
    routes_[Request::api.key] = {.api = Request::api,
                                 .audience = audience,
                                 .options = options,
                                 .serve = [this, handler](const protocol::Frame& request, Call& call, std::int32_t id) {
                                   return serve<Request, audience>(handler, request, call, id);
                                 }};
  }

  // Routes to `api.handle(Request, Call&)`.
  template <class... Requests>
  void add_all(auto& api, RouteOptions options = {}) {
    add_for<Audience::entitled, Requests...>(api, options);
  }
  template <Audience audience, class... Requests>
  void add_for(auto& api, RouteOptions options = {}) {
    const auto handler = [&api](auto&& request, Call& call) {
      return api.handle(std::forward<decltype(request)>(request), call);
    };
    (add<Requests, audience>(handler, options), ...);
  }

  [[nodiscard]] bool wants_logins() const override { return guard_.has_value(); }
  [[nodiscard]] net::Manner manner(const protocol::Frame& request) const override;
  Task<Result<net::Reply>> answer(protocol::Frame request, net::Peer& peer) override;

 private:
  struct Route {
    protocol::Api api;
    Audience audience = Audience::entitled;
    RouteOptions options;
    std::function<Task<Result<protocol::Frame>>(const protocol::Frame&, Call&, std::int32_t)> serve;
  };

  template <class Request, Audience audience>
  Task<Result<protocol::Frame>> serve(const auto& handler, const protocol::Frame& pieces, Call& call,
                                      std::int32_t correlation_id) {
    auto request = protocol::decode_request<Request>(pieces.front(), std::span(pieces).subspan(1));
    if (!request) co_return fail(std::move(request.error()));
    Ruling<Request> ruling;
    if constexpr (audience == Audience::entitled) {
      if (guard_ && !call.peer->trusted) ruling = screen(*request, {guard_->authoriser, guard_->catalog, call});
    }
    if (ruling.refusal) co_return protocol::encode_response<Request>(*ruling.refusal, call.version, correlation_id);

    const auto finish = [&](Request::Response response) {
      if (ruling.amend) ruling.amend(response);
      return protocol::encode_response<Request>(response, call.version, correlation_id);
    };
    auto answer = handler(std::move(*request), call);
    if constexpr (requires { answer.await_resume(); }) {
      co_return finish(co_await answer);
    } else {
      co_return finish(std::move(answer));
    }
  }

  [[nodiscard]] protocol::ApiVersionsResponse versions(bool trusted) const;

  std::optional<Guard> guard_;
  std::map<std::int16_t, Route> routes_;
};

}  // namespace antipode::broker
