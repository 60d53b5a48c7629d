#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "net/digest.h"

namespace antipode::net {

// Our side of one login.
class SaslClient {
 public:
  virtual ~SaslClient() = default;
  // What to send next, or nothing once we are satisfied. The first challenge is empty. May block.
  virtual Result<std::optional<std::string>> respond(std::string_view challenge) = 0;
  // Explains that the broker said no.
  [[nodiscard]] virtual Error refused(std::string_view reason) const = 0;
};

[[nodiscard]] std::unique_ptr<SaslClient> plain_client(std::string user, std::string password);
[[nodiscard]] std::unique_ptr<SaslClient> scram_client(Hash hash, std::string user, std::string password,
                                                       std::string nonce);
[[nodiscard]] std::unique_ptr<SaslClient> bearer_client(std::string_view token,
                                                        const std::map<std::string, std::string>& extensions);

}  // namespace antipode::net
