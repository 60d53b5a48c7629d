#include "config/addresses.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdint>
#include <ranges>
#include <string>
#include <utility>

#include "config/text.h"

namespace antipode::config {
namespace {

Result<> check_scheme(const std::string& scheme, bool tls, bool sasl) {
  static const RE2 known{"(?i)(SASL_)?(?:(SSL)|PLAINTEXT)(?:_HOST)?"};
  std::string says_sasl;
  std::string says_tls;
  if (scheme.empty()) return {};
  if (!RE2::FullMatch(scheme, known, &says_sasl, &says_tls)) {
    return fail(fmt::format("{}:// is not one of Kafka's security protocols", scheme), "write only HOST:PORT");
  }
  if (says_tls.empty() != tls && says_sasl.empty() != sasl) return {};
  return fail(fmt::format("{}:// does not agree with the keys 'tls' and 'sasl'", scheme),
              fmt::format("turn 'tls' {} and 'sasl' {}, or write only HOST:PORT", says_tls.empty() ? "off" : "on",
                          says_sasl.empty() ? "off" : "on"));
}

Result<Address> parse_address(std::string_view text, bool tls, bool sasl) {
  static const RE2 shape{R"((?:(\w+)://)?(?:([\w.-]+)|\[([[:xdigit:].]*:[[:xdigit:]:.]+(?:%[\w.-]+)?)\])(?::(\w*))?)"};
  static const RE2 number{R"((\d+))"};
  if (text.contains('@')) return fail("an address holds credentials", "write only HOST:PORT");  // So it is not shown.

  std::string scheme;
  std::string name;
  std::string ipv6;
  std::string port;
  if (!RE2::FullMatch(text, shape, &scheme, &name, &ipv6, &port)) {
    return fail(fmt::format("{:?} is not an address", text),
                "write HOST:PORT, or [IPV6]:PORT, with commas between addresses");
  }
  if (auto fits = check_scheme(scheme, tls, sasl); !fits) return fail(std::move(fits.error()));
  Address address{.host = name + ipv6, .port = 9092};
  if (port.empty()) {
    return fail(fmt::format("{:?} has no port", text), fmt::format("add the broker's port, such as \"{}\"", address));
  }
  if (!RE2::FullMatch(port, number, &address.port) || address.port == 0) {
    return fail(fmt::format("{:?} has a bad port", text), "use a number from 1 to 65535");
  }
  return address;
}

}  // namespace

Result<std::vector<Address>> parse_addresses(std::string_view text, bool tls, bool sasl) {
  std::vector<Address> addresses;
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view entry = trim(std::string_view{part});
    if (entry.empty()) continue;
    auto address = parse_address(entry, tls, sasl);
    if (!address) return fail(std::move(address.error()));
    addresses.push_back(std::move(*address));
  }
  return addresses;
}

Reach reach_of(const std::string& host) {
  if (in_addr v4{}; ::inet_aton(host.c_str(), &v4) != 0) {
    if (v4.s_addr == INADDR_ANY) return Reach::every_address;
    if (ntohl(v4.s_addr) >> 24U == IN_LOOPBACKNET) return Reach::loopback;
  } else if (in6_addr v6{}; ::inet_pton(AF_INET6, host.c_str(), &v6) == 1) {
    if (IN6_IS_ADDR_UNSPECIFIED(&v6)) return Reach::every_address;
    if (IN6_IS_ADDR_LOOPBACK(&v6)) return Reach::loopback;
  }
  return host == "localhost" ? Reach::loopback : Reach::one_address;
}

}  // namespace antipode::config
