#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "integration-tests/harness/certificates.h"
#include "integration-tests/harness/port.h"

namespace antipode::harness {

// A JWT with no signature, which SecureKafka takes if its scope is "kafka".
[[nodiscard]] std::string unsigned_token(const std::string& subject, Duration life = 1h,
                                         const std::string& scope = "kafka");

// Grants such tokens on loopback, to one client, for the scope that it asks for (RFC 6749, client credentials).
class TokenServer {
 public:
  struct Options {
    std::string client_id;  // Also the tokens' subject.
    std::string client_secret;
    Duration token_life = 1h;
    std::optional<Identity> tls;
  };

  explicit TokenServer(Options options);

  [[nodiscard]] std::string url() const;
  [[nodiscard]] std::vector<std::string> granted() const;

 private:
  void serve(int connection);
  [[nodiscard]] std::string answer(const std::string& request);

  Options options_;
  Port port_;
  mutable std::mutex mutex_;
  std::vector<std::string> granted_;
  std::jthread thread_;
};

}  // namespace antipode::harness
