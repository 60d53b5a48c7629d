#include <arpa/inet.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "config/addresses.h"
#include "config/read.h"

namespace antipode::config {
namespace {

enum class Reach : std::uint8_t { loopback, one_address, every_address };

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

Address read_address(const Setting& setting) {
  const std::vector<Address> addresses = setting.checked(parse_addresses(setting.text()));
  if (addresses.size() != 1) {
    setting.refuse(fmt::format("'{}' takes one address", setting.name()), R"(write something like "127.0.0.1:9092")");
  }
  return addresses.front();
}

std::string read_name(const Setting& table) {
  const auto setting = table.find("name");
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  std::string name = setting ? setting->text() : host.data();
  if (!is_legal_topic_name(name)) {
    setting.value_or(table).refuse(
        fmt::format("{:?} cannot name the local logs, because it may become part of a topic's name", name),
        "set 'name' to letters, digits, '.', '_' and '-'");
  }
  return name;
}

void read_addresses(const Setting& table, Local& local) {
  const auto listen = table.find("listen");
  const auto advertise = table.find("advertise");
  const bool anonymous = table.find("allow_anonymous").transform(&Setting::boolean).value_or(false);
  local.listen = listen ? read_address(*listen) : Address{.host = "127.0.0.1", .port = 9092};
  local.advertise = advertise ? read_address(*advertise) : local.listen;
  if (listen && reach_of(local.listen.host) != Reach::loopback && !anonymous) {
    listen->refuse(fmt::format("anyone who can reach {} could read, write and delete every topic", local.listen),
                   "listen on 127.0.0.1, or add allow_anonymous = true if the network is trusted");
  }
  if (reach_of(local.advertise.host) == Reach::every_address) {
    advertise.value_or(listen.value_or(table))
        .refuse(fmt::format("clients cannot be told to connect to {}", local.advertise),
                fmt::format(R"(set advertise = "HOST:{}", with the name that they reach this host by)",
                            local.advertise.port));
  }
}

}  // namespace

Local read_local(const Setting& table) {
  table.check_keys("[local]", {"name", "listen", "advertise", "allow_anonymous", "topic_config"},
                   {"tls", "users", "keytab", "super_users"});
  Local local{.name = read_name(table)};
  read_addresses(table, local);
  if (const auto defaults = table.find("topic_config")) local.topic_config = read_topic_defaults(*defaults);
  return local;
}

}  // namespace antipode::config
