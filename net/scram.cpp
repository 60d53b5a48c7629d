#include "net/scram.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <ranges>

namespace antipode::net {

ScramKeys::ScramKeys(Hash hash, std::string_view password, std::string_view salt, int iterations) : hash_(hash) {
  const std::string salted = pbkdf2(hash, password, salt, iterations);
  client_key_ = hmac(hash, salted, "Client Key");
  server_key_ = hmac(hash, salted, "Server Key");
}

std::string ScramKeys::client_proof(std::string_view transcript) const {
  std::string proof = hmac(hash_, digest(hash_, client_key_), transcript);
  std::ranges::transform(proof, client_key_, proof.begin(), std::bit_xor<char>{});
  return proof;
}

std::string ScramKeys::server_signature(std::string_view transcript) const {
  return hmac(hash_, server_key_, transcript);
}

std::optional<std::string_view> scram_attribute(std::string_view message, char name) {
  for (const auto part : std::views::split(message, ',')) {
    const std::string_view text{part};
    if (text.size() >= 2 && text[0] == name && text[1] == '=') return text.substr(2);
  }
  return std::nullopt;
}

std::string scram_nonce() { return to_base64(random_bytes(24)); }

std::string scram_name(std::string_view user) {
  std::string name;
  for (const char letter : user) {
    if (letter == ',' || letter == '=') {
      name += fmt::format("={:02X}", static_cast<int>(letter));
    } else {
      name += letter;
    }
  }
  return name;
}

}  // namespace antipode::net
