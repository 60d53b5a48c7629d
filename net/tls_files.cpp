#include "net/tls_files.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <system_error>

#include "config/text.h"

namespace antipode::net {
namespace {

using Path = std::filesystem::path;
using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;

constexpr std::size_t max_file_kib = 4096;

struct Contents {
  Certificates certificates;
  std::shared_ptr<EVP_PKEY> key;
};

Bio reader_of(std::string_view bytes) {
  return {BIO_new_mem_buf(std::to_address(bytes.begin()), static_cast<int>(bytes.size())), &BIO_free};
}

std::string printed(const std::function<void(BIO*)>& print) {
  const Bio out{BIO_new(BIO_s_mem()), &BIO_free};
  print(out.get());
  std::string text(BIO_ctrl_pending(out.get()), '\0');
  BIO_read(out.get(), text.data(), static_cast<int>(text.size()));
  return text;
}

Error locked(const Path& file) {
  return {.what = fmt::format("{} is locked by a password, and 'key_password' does not open it", file.string()),
          .fix = "set tls.key_password to the file's password"};
}

Result<Contents> parse_pem(std::string_view text, const Path& file, std::string password, bool with_key) {
  Contents contents;
  // Given a password, even an empty one, OpenSSL does not ask on the terminal.
  const Bio in = reader_of(text);
  while (X509* next = PEM_read_bio_X509_AUX(in.get(), nullptr, nullptr, password.data())) {
    contents.certificates.emplace_back(next, &X509_free);
  }
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return fail(fmt::format("{} is damaged or cut short", file.string()), "copy it again");
  }
  if (!with_key || !text.contains("PRIVATE KEY-----")) return contents;
  contents.key = {PEM_read_bio_PrivateKey(reader_of(text).get(), nullptr, nullptr, password.data()), &EVP_PKEY_free};
  if (contents.key) return contents;
  if (text.contains("ENCRYPTED")) return fail(locked(file));
  return fail(fmt::format("the key in {} is damaged or cut short", file.string()), "copy it again");
}

Result<Contents> parse_pkcs12(PKCS12& store, const Path& file, const std::string& password) {
  EVP_PKEY* key = nullptr;
  X509* own = nullptr;
  STACK_OF(X509)* others = nullptr;
  const auto opens = [&](const char* word) { return PKCS12_parse(&store, word, &key, &own, &others) == 1; };
  if (!opens(password.c_str()) && !opens("")) {
    if (PKCS12_verify_mac(&store, password.c_str(), -1) != 1) return fail(locked(file));
    // Older tools wrap certificates in RC2, which OpenSSL keeps apart.
    static const OSSL_PROVIDER* const legacy = OSSL_PROVIDER_try_load(nullptr, "legacy", 1);
    if (legacy == nullptr || !opens(password.c_str())) {
      return fail(fmt::format("cannot decrypt {}", file.string()), "export it again, with AES and a single password");
    }
  }
  Contents contents{.key = {key, &EVP_PKEY_free}};
  if (own != nullptr) contents.certificates.emplace_back(own, &X509_free);
  while (X509* next = sk_X509_shift(others)) contents.certificates.emplace_back(next, &X509_free);
  sk_X509_free(others);
  return contents;
}

Result<Contents> parse(std::string_view bytes, const Path& file, const std::string& password, bool with_key) {
  if (bytes.starts_with("\xFE\xED\xFE\xED")) {
    return fail(fmt::format("{} is in Java's JKS format", file.string()),
                "convert it: keytool -importkeystore -srckeystore FILE -destkeystore FILE.p12 -deststoretype pkcs12");
  }
  if (bytes.contains("-----BEGIN")) return parse_pem(bytes, file, password, with_key);
  const std::unique_ptr<PKCS12, decltype(&PKCS12_free)> store{d2i_PKCS12_bio(reader_of(bytes).get(), nullptr),
                                                              &PKCS12_free};
  if (store) return parse_pkcs12(*store, file, password);
  Contents contents{.key = {d2i_PrivateKey_bio(reader_of(bytes).get(), nullptr), &EVP_PKEY_free}};
  if (X509* only = d2i_X509_bio(reader_of(bytes).get(), nullptr)) contents.certificates.emplace_back(only, &X509_free);
  return contents;
}

Result<Contents> read(const Path& file, const std::string& password, bool with_key) {
  auto contents = config::read_bytes(file, max_file_kib).and_then([&](const std::string& bytes) {
    return parse(bytes, file, password, with_key);
  });
  ERR_clear_error();
  return contents;
}

Result<Contents> read_certificates(const Path& file, const std::string& password, bool with_key) {
  auto contents = read(file, password, with_key);
  if (!contents || !contents->certificates.empty()) return contents;
  return fail(fmt::format("{} holds no certificate", file.string()), "give a PEM, DER or PKCS#12 file that does");
}

Result<> read_identity(const config::Tls& tls, const std::string& password, TlsFiles& files) {
  const Path& key_file = tls.key.empty() ? tls.cert : tls.key;
  auto own = read_certificates(tls.cert, password, /*with_key=*/tls.key.empty());
  if (!own) return fail(own.error());
  const auto keys = tls.key.empty() ? own : read(tls.key, password, /*with_key=*/true);
  if (!keys) return fail(keys.error());
  if (!keys->key)
    return fail(fmt::format("{} holds no private key", key_file.string()), "set tls.key to the key's file");
  // Some tools write a chain from its root down.
  const auto mine = std::ranges::find_if(own->certificates, [&](const auto& certificate) {
    return X509_check_private_key(certificate.get(), keys->key.get()) == 1;
  });
  ERR_clear_error();
  if (mine == own->certificates.end()) {
    return fail(fmt::format("the key in {} is not that of the certificate in {}", key_file.string(), tls.cert.string()),
                "give a certificate and a key that belong together");
  }
  std::iter_swap(own->certificates.begin(), mine);
  files.chain = own->certificates;
  files.key = keys->key;
  return {};
}

}  // namespace

Result<TlsFiles> read_tls_files(const config::Tls& tls) {
  const auto password = tls.key_password.reveal();
  if (!password) return fail(password.error());
  TlsFiles files;
  if (!tls.ca.empty()) {
    auto trusted = read_certificates(tls.ca, *password, /*with_key=*/false);
    if (!trusted) return fail(trusted.error());
    files.authorities = std::move(trusted->certificates);
  }
  if (tls.cert.empty()) return files;
  return read_identity(tls, *password, files).transform([&] { return files; });
}

Path system_trust_store() {
  if (const char* chosen = std::getenv(X509_get_default_cert_file_env())) return chosen;
  for (const char* usual : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                            "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (std::error_code ignored; std::filesystem::exists(usual, ignored)) return usual;
  }
  return X509_get_default_cert_file();
}

std::string file_stamp(const Path& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return "none;";
  return fmt::format("{} {} {}.{};", status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::string to_pem(const Certificates& certificates) {
  return printed([&](BIO* out) {
    for (const auto& certificate : certificates) PEM_write_bio_X509(out, certificate.get());
  });
}

std::string to_pem(const EVP_PKEY& key) {
  return printed([&](BIO* out) { PEM_write_bio_PrivateKey(out, &key, nullptr, nullptr, 0, nullptr, nullptr); });
}

std::string subject_of(const X509& certificate) {
  // Java, and so Kafka, leaves letters beyond ASCII as they are.
  constexpr unsigned long flags = XN_FLAG_RFC2253 & ~static_cast<unsigned long>(ASN1_STRFLGS_ESC_MSB);
  return printed([&](BIO* out) { X509_NAME_print_ex(out, X509_get_subject_name(&certificate), 0, flags); });
}

std::string expiry_of(const X509& certificate) {
  return printed([&](BIO* out) { ASN1_TIME_print_ex(out, X509_get0_notAfter(&certificate), ASN1_DTFLGS_ISO8601); });
}

std::string take_openssl_reason() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown reason";
}

}  // namespace antipode::net
