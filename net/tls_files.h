#pragma once

#include <openssl/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/result.h"
#include "config/security.h"

// Reads certificates and keys: PEM, DER or PKCS#12, told apart by their content.
namespace antipode::net {

using Certificates = std::vector<std::shared_ptr<X509>>;

struct TlsFiles {
  Certificates authorities;
  Certificates chain;  // Our own certificate first. Empty if we have none.
  std::shared_ptr<EVP_PKEY> key;
};

// An empty `ca` gives no authorities.
Result<TlsFiles> read_tls_files(const config::Tls& tls);

// The bundle of authorities that this host trusts. OpenSSL's own default is a path on the machine it was built on.
[[nodiscard]] std::filesystem::path system_trust_store();

// Differs from an earlier value if the file has been written or replaced since.
[[nodiscard]] std::string file_stamp(const std::filesystem::path& file);

[[nodiscard]] std::string to_pem(const Certificates& certificates);
[[nodiscard]] std::string to_pem(const EVP_PKEY& key);          // Not encrypted.
[[nodiscard]] std::string subject_of(const X509& certificate);  // RFC 2253.
[[nodiscard]] std::string expiry_of(const X509& certificate);

// The reason for OpenSSL's first failure on this thread. Empties its list of them.
[[nodiscard]] std::string take_openssl_reason();

}  // namespace antipode::net
