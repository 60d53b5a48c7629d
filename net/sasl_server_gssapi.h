#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "net/sasl_server.h"

// Kerberos logins (RFC 4752), for sasl_server.cpp.
namespace antipode::net {

Result<> check_keytab(const std::filesystem::path& keytab);
// Takes tickets for any principal in the keytab.
[[nodiscard]] std::unique_ptr<SaslExchange> accept_kerberos(std::filesystem::path keytab);

// Kafka's default rule: in our own realm, the first component. Other realms' principals keep their whole name.
[[nodiscard]] std::string kerberos_user(std::string_view principal, std::string_view own_realm);

}  // namespace antipode::net
