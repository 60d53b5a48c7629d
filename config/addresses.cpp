#include "config/addresses.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdint>
#include <ranges>
#include <string>
#include <utility>

#include "config/text.h"

namespace antipode::config {
namespace {

Result<Address> parse_address(std::string_view text) {
  static const RE2 shape{R"((?:(\w+)://)?(?:([\w.-]+)|\[([[:xdigit:].]*:[[:xdigit:]:.]+(?:%[\w.-]+)?)\])(?::(\w*))?)"};
  static const RE2 plaintext{"(?i)(PLAINTEXT(_HOST)?)?"};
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
  if (!RE2::FullMatch(scheme, plaintext)) {
    return fail(fmt::format("this version does not support {}:// addresses yet", scheme),
                "give the HOST:PORT of a plaintext listener");
  }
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

Result<std::vector<Address>> parse_addresses(std::string_view text) {
  std::vector<Address> addresses;
  for (const auto part : std::views::split(text, ',')) {
    const std::string_view entry = trim(std::string_view{part});
    if (entry.empty()) continue;
    auto address = parse_address(entry);
    if (!address) return fail(std::move(address.error()));
    addresses.push_back(std::move(*address));
  }
  return addresses;
}

}  // namespace antipode::config
