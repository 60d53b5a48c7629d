#include "cluster/librdkafka_security.h"

#include <fmt/format.h>
#include <librdkafka/rdkafka.h>
#include <netdb.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <vector>

#include "base/log.h"
#include "config/addresses.h"
#include "net/credentials.h"
#include "net/cyrus.h"

namespace antipode::cluster {
namespace {

using config::Mechanism;
using Properties = std::map<std::string, std::string>;

net::Credentials& credentials_in(void* opaque) { return *static_cast<net::Credentials*>(opaque); }

bool uses(const net::Credentials* credentials, Mechanism mechanism) {
  return credentials != nullptr && credentials->sasl() != nullptr && credentials->sasl()->mechanism == mechanism;
}

bool uses_password(const net::Credentials& credentials) {
  return credentials.sasl() != nullptr && !uses(&credentials, Mechanism::gssapi) &&
         !uses(&credentials, Mechanism::oauthbearer);
}

Result<> hand_over(rd_kafka_t* handle, const net::Token& token, const config::OAuth& oauth) {
  // librdkafka asks again only near the end of the life that it is told, and a token may be replaced sooner.
  const auto now = std::chrono::system_clock::now();
  const auto expires = now + std::clamp<Duration>((token.expires - now) / 3, 1s, 10s);
  std::vector<const char*> extensions;
  for (const auto& [name, value] : oauth.extensions) extensions.insert(extensions.end(), {name.c_str(), value.c_str()});
  std::array<char, 256> unused{};  // It may quote the token.
  if (rd_kafka_oauthbearer_set_token(handle, token.value.reveal().value_or("").c_str(),
                                     to_ms(expires.time_since_epoch()), "antipode", extensions.data(),
                                     extensions.size(), unused.data(), unused.size()) == RD_KAFKA_RESP_ERR_NO_ERROR) {
    return {};
  }
  return fail("librdkafka does not take the token or its extensions");
}

void renew_token(rd_kafka_t* handle, const char* /*settings*/, void* opaque) {
  net::Credentials& credentials = credentials_in(opaque);
  const auto given = credentials.token().and_then(
      [&](const net::Token& token) { return hand_over(handle, token, credentials.sasl()->oauth); });
  if (!given) rd_kafka_oauthbearer_set_token_failure(handle, given.error().what.c_str());
}

// librdkafka logs in with whatever tickets its thread has, and this is the last call of ours on that thread before.
int open_socket_with_tickets(int domain, int type, int protocol, void* opaque) {
  if (credentials_in(opaque).use_tickets_on_this_thread()) return ::socket(domain, type | SOCK_CLOEXEC, protocol);
  errno = ENOKEY;
  return -1;
}

// A broker on loopback may advertise any address.
int connect_on_loopback(int socket, const sockaddr* address, int size, const char* /*broker*/, void* /*opaque*/) {
  std::array<char, NI_MAXHOST> host{};
  if (::getnameinfo(address, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0 ||
      config::reach_of(host.data()) != config::Reach::loopback) {
    return EPERM;
  }
  return ::connect(socket, address, size) == 0 || errno == EINPROGRESS ? 0 : errno;
}

// As text, so that librdkafka takes every format that we do, and the very files that we have checked.
Result<> add_tls(net::TlsContext& tls, Properties& properties) {
  return tls.refresh().transform([&](const auto& loaded) {
    properties["ssl.endpoint.identification.algorithm"] = "https";
    properties["ssl.ca.pem"] = net::to_pem(loaded->files.authorities);
    if (!loaded->files.key) return;
    properties["ssl.certificate.pem"] = net::to_pem(loaded->files.chain);
    properties["ssl.key.pem"] = net::to_pem(*loaded->files.key);
  });
}

Result<> add_sasl(net::Credentials& credentials, Properties& properties) {
  properties["sasl.mechanism"] = format_as(credentials.sasl()->mechanism);
  if (uses(&credentials, Mechanism::gssapi)) {
    properties["sasl.kerberos.service.name"] = credentials.sasl()->kerberos.service;
    properties["sasl.kerberos.min.time.before.relogin"] = "0";  // Or it would run kinit through a shell.
  }
  if (!uses_password(credentials)) return {};
  return credentials.password().transform([&](const net::Credentials::Password& got) {
    properties["sasl.username"] = got.user;
    properties["sasl.password"] = got.password;
  });
}

void add_callbacks(net::Credentials* credentials, rd_kafka_conf_t* conf) {
  rd_kafka_conf_set_opaque(conf, credentials);
  if (credentials->exposed()) rd_kafka_conf_set_connect_cb(conf, &connect_on_loopback);
  if (uses(credentials, Mechanism::gssapi)) rd_kafka_conf_set_socket_cb(conf, &open_socket_with_tickets);
  if (uses(credentials, Mechanism::oauthbearer)) {
    rd_kafka_conf_set_oauthbearer_token_refresh_cb(conf, &renew_token);
    rd_kafka_conf_enable_sasl_queue(conf, 1);
  }
}

}  // namespace

Result<> apply_security(net::Credentials* credentials, rd_kafka_conf_t* conf) {
  net::locate_cyrus_plugins();
  if (credentials == nullptr) return {};
  Properties properties{{"security.protocol", fmt::format("{}{}", credentials->sasl() != nullptr ? "sasl_" : "",
                                                          credentials->tls() ? "ssl" : "plaintext")}};
  Result<> added = credentials->tls() ? add_tls(*credentials->tls(), properties) : Result<>{};
  if (added && credentials->sasl() != nullptr) added = add_sasl(*credentials, properties);
  if (!added) {
    added.error().outcome = Outcome::retryable;  // A file may be in the middle of being replaced.
    return added;
  }
  for (const auto& [name, value] : properties) {
    std::array<char, 256> unused{};  // It may quote the value.
    if (rd_kafka_conf_set(conf, name.c_str(), value.c_str(), unused.data(), unused.size()) != RD_KAFKA_CONF_OK) {
      return fail(fmt::format("librdkafka does not take {}", name),
                  "use one that was built with OpenSSL and Cyrus SASL");
    }
  }
  add_callbacks(credentials, conf);
  return {};
}

void start_security(net::Credentials* credentials, rd_kafka_t* handle) {
  if (!uses(credentials, Mechanism::oauthbearer)) return;
  if (rd_kafka_error_t* error = rd_kafka_sasl_background_callbacks_enable(handle)) {
    log::error("librdkafka cannot renew tokens: {}", rd_kafka_error_string(error));
    rd_kafka_error_destroy(error);
  }
}

std::string security_stamp(net::Credentials* credentials) {
  std::string state;
  if (credentials == nullptr) return state;
  if (credentials->tls()) {
    if (const auto loaded = credentials->tls()->refresh()) state = std::to_string((*loaded)->generation);
  }
  if (uses_password(*credentials)) {
    if (const auto got = credentials->password()) state += '\0' + got->user + '\0' + got->password;
  }
  static const std::string key = net::random_bytes(32);  // So that a stamp is no help in guessing the password.
  return net::to_base64(net::hmac(net::Hash::sha256, key, state));
}

}  // namespace antipode::cluster
