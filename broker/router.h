#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "broker/call.h"
#include "protocol/cluster_messages.h"
#include "protocol/wire.h"

namespace antipode::broker {

// Kafka's default. A larger frame closes the connection before it is read.
inline constexpr std::size_t max_request_bytes = std::size_t{100} << 20U;

struct RouteOptions {
  net::Manner manner = net::Manner::alone;
  bool trusted_only = false;  // To others, the API does not exist.
  // Small, because decoded lists take many times their size on the wire.
  std::size_t max_bytes = std::size_t{8} << 20U;
  std::optional<std::int16_t> advertise_from;
};

// Decodes each request, calls its handler and encodes the response. It answers ApiVersions from its routes.
class Router final : public net::Service {
 public:
  Router();
  Router(const Router&) = delete;
  Router& operator=(const Router&) = delete;
  ~Router() override = default;

  // `handler(Request, Call&)` gives the response, or a Task of it.
  template <class Request, class Handler>
  void add(Handler handler, RouteOptions options = {}) {
    routes_[Request::api.key] = {.api = Request::api,
                                 .options = options,
                                 .serve = [handler](const protocol::Frame& request, Call& call, std::int32_t id) {
                                   return serve<Request>(handler, request, call, id);
                                 }};
  }

  // Routes to `api.handle(Request, Call&)`.
  template <class... Requests>
  void add_all(auto& api, RouteOptions options = {}) {
    (add<Requests>([&api](Requests&& request, Call& call) { return api.handle(std::move(request), call); }, options),
     ...);
  }

  [[nodiscard]] net::Manner manner(const protocol::Frame& request) const override;
  Task<Result<net::Reply>> answer(protocol::Frame request, net::Peer& peer) override;

 private:
  struct Route {
    protocol::Api api;
    RouteOptions options;
    std::function<Task<Result<protocol::Frame>>(const protocol::Frame&, Call&, std::int32_t)> serve;
  };

  template <class Request>
  static Task<Result<protocol::Frame>> serve(const auto& handler, const protocol::Frame& pieces, Call& call,
                                             std::int32_t correlation_id) {
    auto request = protocol::decode_request<Request>(pieces.front(), std::span(pieces).subspan(1));
    if (!request) co_return fail(std::move(request.error()));
    auto answer = handler(std::move(*request), call);
    if constexpr (requires { answer.await_resume(); }) {
      const auto response = co_await answer;
      co_return protocol::encode_response<Request>(response, call.version, correlation_id);
    } else {
      co_return protocol::encode_response<Request>(answer, call.version, correlation_id);
    }
  }

  [[nodiscard]] protocol::ApiVersionsResponse versions(bool trusted) const;

  std::map<std::int16_t, Route> routes_;
};

}  // namespace antipode::broker
