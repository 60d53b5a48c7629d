#include "net/tls.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <utility>

#include "base/log.h"
#include "base/printable.h"
#include "net/refusal.h"

namespace antipode::net {
namespace {

// Each way. One system call moves this much; a server has many more connections, and some are strangers'.
constexpr std::size_t client_pipe_size = std::size_t{256} << 10U;
constexpr std::size_t server_pipe_size = std::size_t{68} << 10U;
constexpr std::size_t record_overhead = 1024;

Result<std::shared_ptr<SSL_CTX>> make_context(const TlsFiles& files, TlsContext::Role role) {
  const bool client = role == TlsContext::Role::client;
  std::shared_ptr<SSL_CTX> context{SSL_CTX_new(client ? TLS_client_method() : TLS_server_method()), &SSL_CTX_free};
  SSL_CTX* made = context.get();
  if (made == nullptr) return fail(fmt::format("cannot set up TLS: {}", take_openssl_reason()), "check openssl.cnf");
  SSL_CTX_set_min_proto_version(made, TLS1_2_VERSION);
  SSL_CTX_set_options(made, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(made, SSL_SESS_CACHE_OFF);  // So that every connection shows a certificate anew.
  SSL_CTX_set_num_tickets(made, 0);
  SSL_CTX_set_verify(made, client || !files.authorities.empty() ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  // As in Java, what is listed is trusted, even if it is not a root.
  X509_STORE_set_flags(SSL_CTX_get_cert_store(made), X509_V_FLAG_PARTIAL_CHAIN);
  bool usable = true;
  for (const auto& each : files.authorities)
    usable &= X509_STORE_add_cert(SSL_CTX_get_cert_store(made), each.get()) == 1;
  for (const auto& each : files.chain) {
    usable &= (&each == &files.chain.front() ? SSL_CTX_use_certificate(made, each.get())
                                             : SSL_CTX_add1_chain_cert(made, each.get())) == 1;
  }
  if (files.key) usable &= SSL_CTX_use_PrivateKey(made, files.key.get()) == 1;
  if (usable) return context;
  return fail(fmt::format("cannot use the certificates in 'tls': {}", take_openssl_reason()), "have new ones issued");
}

bool is_alert_about_certificate(int reason) {
  switch (reason - SSL_AD_REASON_OFFSET) {
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
    case SSL_AD_CERTIFICATE_REVOKED:
    case SSL_AD_CERTIFICATE_EXPIRED:
    case SSL_AD_CERTIFICATE_UNKNOWN:
    case SSL_AD_CERTIFICATE_REQUIRED:
    case SSL_AD_UNKNOWN_CA:
      return true;
    default:
      return false;
  }
}

}  // namespace

TlsContext::TlsContext(config::Tls tls, Role role) : tls_(std::move(tls)), role_(role) {
  if (role == Role::client && tls_.ca.empty()) tls_.ca = system_trust_store();
}

Result<std::shared_ptr<const TlsContext::Loaded>> TlsContext::refresh() {
  const std::scoped_lock lock(mutex_);
  std::string stamp =
      file_stamp(tls_.ca) + file_stamp(tls_.cert) + file_stamp(tls_.key) + tls_.key_password.reveal().value_or("");
  if (std::exchange(stamp_, stamp) == stamp && loaded_) return loaded_;
  auto files = read_tls_files(tls_);
  auto context = files.and_then([&](const TlsFiles& read) { return make_context(read, role_); });
  if (context) {
    loaded_ = std::make_shared<Loaded>(std::move(*files), std::move(*context), loaded_ ? loaded_->generation + 1 : 0);
  } else if (loaded_) {
    log::warning("{}; going on with the certificates that were read before", context.error().what);
  } else {
    return fail(context.error());
  }
  return loaded_;
}

std::shared_ptr<const TlsContext::Loaded> TlsContext::latest() const {
  const std::scoped_lock lock(mutex_);
  ensure(loaded_ != nullptr, "certificates are read before they are used");
  return loaded_;
}

TlsSession::TlsSession(const TlsContext& context, std::string host)
    : ssl_(SSL_new(context.latest()->context.get()), &SSL_free), wire_(nullptr, &BIO_free), host_(std::move(host)) {
  const bool client = context.role() == TlsContext::Role::client;
  const std::size_t size = client ? client_pipe_size : server_pipe_size;
  BIO* inner = nullptr;
  BIO* outer = nullptr;
  ensure(ssl_ && BIO_new_bio_pair(&inner, size, &outer, size) == 1, "there is memory for a TLS session");
  wire_.reset(outer);
  SSL_set_bio(ssl_.get(), inner, inner);
  if (!client) {
    SSL_set_accept_state(ssl_.get());
    return;
  }
  SSL_set_connect_state(ssl_.get());
  X509_VERIFY_PARAM* checks = SSL_get0_param(ssl_.get());
  std::string name = host_.substr(0, host_.find('%'));  // Neither a zone nor a final dot is part of a name.
  if (name.ends_with('.')) name.pop_back();
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, name.c_str()) == 1) return;
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  // OpenSSL would check nothing for an empty name, and take any subdomain for one that starts with a dot.
  if (name.empty() || name.starts_with('.') || X509_VERIFY_PARAM_set1_host(checks, name.data(), name.size()) != 1 ||
      SSL_ctrl(ssl_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) != 1) {
    failure_ = Error{.what = "no certificate can be for this host name", .fix = "check advertised.listeners"};
  }
}

std::span<char> TlsSession::room() {
  char* start = nullptr;
  const int size = BIO_nwrite0(wire_.get(), &start);
  ensure(size > 0, "more is read only once all has been decrypted");
  return {start, static_cast<std::size_t>(size)};
}

void TlsSession::received(std::size_t count) {
  char* start = nullptr;
  if (BIO_nwrite(wire_.get(), &start, static_cast<int>(count)) > 0 && !first_byte_) first_byte_ = *start;
}

Result<std::size_t> TlsSession::decrypt(std::span<char> into) {
  std::size_t total = 0;
  ERR_clear_error();
  while (!failure_ && total < into.size()) {
    std::size_t count = 0;
    if (SSL_read_ex(ssl_.get(), &into[total], into.size() - total, &count) != 1) {
      if (SSL_get_error(ssl_.get(), 0) == SSL_ERROR_WANT_READ) break;
      failure_ = failure();
    }
    total += count;
  }
  established_ = established_ || SSL_is_init_finished(ssl_.get()) == 1;
  if (failure_ && total == 0) return fail(*failure_);
  return total;
}

bool TlsSession::can_encrypt() const {
  return established_ && !failure_ &&
         BIO_ctrl_get_write_guarantee(SSL_get_wbio(ssl_.get())) >= record_size + record_overhead;
}

void TlsSession::encrypt(std::string_view bytes) {
  std::size_t count = 0;
  if (SSL_write_ex(ssl_.get(), std::to_address(bytes.begin()), bytes.size(), &count) != 1) failure_ = failure();
}

std::string_view TlsSession::outgoing() {
  char* start = nullptr;
  const int size = BIO_nread0(wire_.get(), &start);
  return size > 0 ? std::string_view(start, size) : std::string_view{};
}

void TlsSession::sent(std::size_t count) {
  char* start = nullptr;
  BIO_nread(wire_.get(), &start, static_cast<int>(count));
}

std::size_t TlsSession::bytes_unsent() const { return BIO_ctrl_pending(wire_.get()); }

std::optional<std::string> TlsSession::peer_name() const {
  const X509* certificate = SSL_get0_peer_certificate(ssl_.get());
  if (!established_ || certificate == nullptr) return std::nullopt;
  return subject_of(*certificate);
}

Error TlsSession::cut_short(std::string_view how) const {
  if (SSL_is_server(ssl_.get()) == 1 || first_byte_) return {.what = fmt::format("{}, during the TLS handshake", how)};
  return {.what = fmt::format("the port does not seem to speak TLS: {}", how),
          .fix = "give the address of a TLS listener, or remove 'tls'"};
}

Error TlsSession::failure() {
  const bool closed = SSL_get_error(ssl_.get(), 0) == SSL_ERROR_ZERO_RETURN;
  const bool server = SSL_is_server(ssl_.get()) == 1;
  const int code = ERR_GET_REASON(ERR_peek_error());
  const std::string reason = take_openssl_reason();
  if (closed) return {.what = std::string(closed_by_peer)};
  if (const long verdict = SSL_get_verify_result(ssl_.get()); verdict != X509_V_OK) return distrust(verdict);
  if (is_alert_about_certificate(code)) return own_certificate_refused(reason);
  if (first_byte_ != SSL3_RT_HANDSHAKE && first_byte_ != SSL3_RT_ALERT && first_byte_) {
    // OpenSSL would hang up without a word. Like Kafka we send an alert, by which a plaintext client can tell.
    constexpr std::array<char, 7> alert{SSL3_RT_ALERT, 3, 3, 0, 2, SSL3_AL_FATAL, SSL_AD_PROTOCOL_VERSION};
    if (bytes_unsent() == 0) BIO_write(SSL_get_wbio(ssl_.get()), alert.data(), alert.size());
    return {.what = "the other end does not speak TLS",
            .fix = server ? "turn TLS on in the client" : "give the address of a TLS listener, or remove 'tls'"};
  }
  return {
      .what = fmt::format("TLS failed: {}", reason),
      .fix = established_ ? "" : "both ends need TLS 1.2 or later and a cipher in common; a broker may need tls.cert"};
}

Error TlsSession::distrust(long verdict) const {
  const bool server = SSL_is_server(ssl_.get()) == 1;
  const std::string whose = server ? "the client's certificate" : "the broker's certificate";
  if (verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH) {
    return refusal(fmt::format("{} is not for the host name {}", whose, printable(host_)),
                   "use a name that the certificate lists, in 'bootstrap' and in the broker's advertised.listeners");
  }
  if (verdict == X509_V_ERR_CERT_HAS_EXPIRED) {
    return refusal(fmt::format("{}, or that of its authority, has expired", whose),
                   "renew it, or check this host's clock");
  }
  if (verdict == X509_V_ERR_CERT_NOT_YET_VALID) return refusal(whose + " is not valid yet", "check this host's clock");
  return refusal(fmt::format("{} is not trusted: {}", whose, X509_verify_cert_error_string(verdict)),
                 fmt::format("put the authority that signed it in tls.{}", server ? "client_ca" : "ca"));
}

Error TlsSession::own_certificate_refused(std::string_view reason) const {
  const X509* own = SSL_get_certificate(ssl_.get());
  if (own == nullptr) return refusal("the broker requires a client certificate", "set tls.cert and tls.key");
  const std::string subject = printable(subject_of(*own));
  if (X509_cmp_current_time(X509_get0_notAfter(own)) < 0) {
    return refusal(fmt::format("our certificate for {} expired at {}", subject, expiry_of(*own)), "renew tls.cert");
  }
  return refusal(fmt::format("the other end refused our certificate for {}: {}", subject, reason),
                 "use one that is signed by an authority it trusts");
}

}  // namespace antipode::net
