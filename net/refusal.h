#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "protocol/error_code.h"

namespace antipode::net {

inline constexpr std::string_view closed_by_peer = "the other end closed the connection";

// One end does not accept who the other says it is. Status shows it as `not_authorized`.
[[nodiscard]] inline Error refusal(std::string what, std::string fix) {
  return {.what = std::move(what),
          .fix = std::move(fix),
          .code = std::to_underlying(protocol::ErrorCode::sasl_authentication_failed)};
}

[[nodiscard]] inline bool is_refusal(const Error& error) {
  return error.code == std::to_underlying(protocol::ErrorCode::sasl_authentication_failed);
}

}  // namespace antipode::net
