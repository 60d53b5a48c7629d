#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "net/digest.h"

// What the two ends of SCRAM (RFC 5802) share. Like Kafka, we take a password's bytes as they are.
namespace antipode::net {

inline constexpr int least_scram_iterations = 4096;

// `transcript` is the RFC's AuthMessage.
class ScramKeys {
 public:
  // Takes milliseconds, by design.
  ScramKeys(Hash hash, std::string_view password, std::string_view salt, int iterations);

  [[nodiscard]] std::string client_proof(std::string_view transcript) const;
  [[nodiscard]] std::string server_signature(std::string_view transcript) const;

 private:
  Hash hash_;
  std::string client_key_;
  std::string server_key_;
};

// The value of the first `name=value` among a message's comma-separated parts.
[[nodiscard]] std::optional<std::string_view> scram_attribute(std::string_view message, char name);
[[nodiscard]] std::string scram_nonce();
// A user's name as it travels, with ',' and '=' escaped.
[[nodiscard]] std::string scram_name(std::string_view user);

}  // namespace antipode::net
