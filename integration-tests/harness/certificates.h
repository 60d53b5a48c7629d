#pragma once

#include <string>

#include "integration-tests/harness/process.h"

namespace antipode::harness {

struct CertificateSpec {
  std::string subject = "/CN=localhost";
  std::string names = "DNS:localhost,IP:127.0.0.1";
  bool expired = false;
};

// PEM files. They last as long as the authority that issued them.
struct Identity {
  Path cert;
  Path key;
  Path both;  // The key, then the certificate: a key store of Kafka's type PEM.

  // Both make a new file beside the others. `flags` are for `openssl pkcs12 -export`.
  [[nodiscard]] Path pkcs12(const std::string& password, const Arguments& flags = {}) const;
  [[nodiscard]] Path encrypted_key(const std::string& password) const;
};

// A certificate authority in a scratch folder.
class Authority {
 public:
  Authority();

  [[nodiscard]] Path cert() const { return scratch_.path() / "ca.pem"; }
  // Good for servers and for clients.
  [[nodiscard]] Identity issue(const CertificateSpec& spec = {}) const;

 private:
  ScratchDir scratch_{"authority"};
};

}  // namespace antipode::harness
