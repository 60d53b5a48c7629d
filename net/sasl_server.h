#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/loop.h"
#include "base/result.h"
#include "base/secret.h"

// The server's end of SASL.
namespace antipode::net {

// One attempt to log in.
class SaslExchange {
 public:
  struct Step {
    std::string reply;
    std::optional<std::string> user;       // Set once the client has proved who it is. That ends the exchange.
    Duration valid_for = Duration::max();  // For how much longer that proof holds.
  };

  virtual ~SaslExchange() = default;
  // May block on files and hashing, and must not run beside any other step of the same server. An error ends the
  // exchange. It is for the log and not for the client, and holds nothing that the client could have meant as a secret.
  virtual Result<Step> step(std::string_view token) = 0;
};

class SaslServer {
 public:
  // Passwords and the keytab are read at each login.
  SaslServer(std::map<std::string, Secret> users, std::filesystem::path keytab);

  // Fails if there is a keytab that holds no keys.
  [[nodiscard]] Result<> check() const;

  // PLAIN is only for a connection that nobody else can read.
  [[nodiscard]] std::vector<std::string> mechanisms(bool confidential) const;
  // Requires one of those. The exchange may outlive this.
  [[nodiscard]] std::unique_ptr<SaslExchange> start(std::string_view mechanism) const;

  class Passwords;

 private:
  std::shared_ptr<Passwords> passwords_;  // Null without users.
  std::filesystem::path keytab_;
};

}  // namespace antipode::net
