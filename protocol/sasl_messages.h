#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/error_code.h"
#include "protocol/message.h"

// Messages by which a client logs in.
namespace antipode::protocol {

struct SaslHandshakeResponse {
  ErrorCode error_code = ErrorCode::none;
  std::vector<std::string> mechanisms;

  static void describe(auto& self, auto& field) {
    field("error_code", self.error_code);
    field("mechanisms", self.mechanisms);
  }
};

// After version 0, the mechanism's tokens travel as bare frames; after version 1, in SaslAuthenticate.
struct SaslHandshakeRequest {
  using Response = SaslHandshakeResponse;
  static constexpr Api api{
      .key = 17, .name = "SaslHandshake", .versions = between(0, 1), .flexible = since(2), .client_floor = 1};

  std::string mechanism;

  static void describe(auto& self, auto& field) { field("mechanism", self.mechanism); }
};

struct SaslAuthenticateResponse {
  ErrorCode error_code = ErrorCode::none;
  std::optional<std::string> error_message;
  Slice auth_bytes;
  std::int64_t session_lifetime_ms = 0;  // If above 0, the client must log in again within this time.

  static void describe(auto& self, auto& field) {
    field("error_code", self.error_code);
    field("error_message", self.error_message);
    field("auth_bytes", self.auth_bytes);
    field("session_lifetime_ms", self.session_lifetime_ms, since(1));
  }
};

struct SaslAuthenticateRequest {
  using Response = SaslAuthenticateResponse;
  static constexpr Api api{.key = 36, .name = "SaslAuthenticate", .versions = between(0, 2), .flexible = since(2)};

  Slice auth_bytes;

  static void describe(auto& self, auto& field) { field("auth_bytes", self.auth_bytes); }
};

}  // namespace antipode::protocol
