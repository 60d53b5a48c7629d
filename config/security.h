#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/secret.h"

// Paths here are absolute, or empty if not given. The files are read when they are used.
namespace antipode::config {

struct Tls {
  // Who must have signed the other end's certificate. If empty, a client trusts the system's store, and a server, whose
  // key for this is `client_ca`, asks for no certificate.
  std::filesystem::path ca;
  std::filesystem::path cert;  // PEM or PKCS#12.
  std::filesystem::path key;   // If empty, `cert` holds the key too.
  Secret key_password;
};

enum class Mechanism : std::uint8_t { plain, scram_sha_256, scram_sha_512, gssapi, oauthbearer };

// As SASL names it, such as "SCRAM-SHA-256".
[[nodiscard]] std::string_view format_as(Mechanism mechanism);
// Whether whoever reads the exchange can log in with what they saw.
[[nodiscard]] inline bool sends_its_secret(Mechanism mechanism) {
  return mechanism == Mechanism::plain || mechanism == Mechanism::oauthbearer;
}

struct Kerberos {
  std::string principal;         // If empty, the keytab's first, or the ticket cache's.
  std::filesystem::path keytab;  // If empty, the user's ticket cache is used.
  std::string service = "kafka";
};

// Exactly one of `token_url`, `token_file` and `token_command` is set.
struct OAuth {
  std::string token_url;
  std::filesystem::path token_ca;  // Who signed the certificate of `token_url`. If empty, the system's store.
  Secret client_id;
  Secret client_secret;
  std::string scope;
  std::filesystem::path token_file;
  std::vector<std::string> token_command;
  std::map<std::string, std::string> extensions;
};

struct Sasl {
  Mechanism mechanism = Mechanism::plain;
  Secret username;  // Like `client_id`, it is often replaced together with its password.
  Secret password;
  Kerberos kerberos;
  OAuth oauth;
};

}  // namespace antipode::config
