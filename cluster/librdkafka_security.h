#pragma once

#include <string>

#include "base/result.h"

struct rd_kafka_s;       // NOLINT(readability-identifier-naming)
struct rd_kafka_conf_s;  // NOLINT(readability-identifier-naming)

namespace antipode::net {
class Credentials;
}

// Gives librdkafka the TLS and SASL that our own connections use. `credentials` is Cluster::credentials(), and may be
// null. Any thread may call these; they read small files at most.
namespace antipode::cluster {

// Call it for every handle, secured or not. It takes the configuration's opaque, socket_cb, connect_cb and token
// callback for itself. `credentials` must outlive the handle.
Result<> apply_security(net::Credentials* credentials, rd_kafka_conf_s* conf);
// Call it right after rd_kafka_new, so that tokens are renewed on librdkafka's own thread, with no polling.
void start_security(net::Credentials* credentials, rd_kafka_s* handle);

// Differs from an earlier value once a password, key or certificate has been replaced by a usable one. A handle keeps
// what it was made with, so it must then be made anew. Take the stamp before `apply_security`; once a second is cheap.
[[nodiscard]] std::string security_stamp(net::Credentials* credentials);

}  // namespace antipode::cluster
