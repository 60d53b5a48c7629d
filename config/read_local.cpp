#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "config/addresses.h"
#include "config/read.h"
#include "config/security.h"

namespace antipode::config {
namespace {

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
  local.listen = listen ? read_address(*listen) : Address{.host = "127.0.0.1", .port = 9092};
  local.advertise = advertise ? read_address(*advertise) : local.listen;
  if (listen && reach_of(local.listen.host) != Reach::loopback && !local.authenticates() && !local.allow_anonymous) {
    listen->refuse(fmt::format("anyone who can reach {} could read, write and delete every topic", local.listen),
                   "listen on 127.0.0.1, add users, keytab or tls.client_ca, or add allow_anonymous = true if the "
                   "network is trusted");
  }
  if (reach_of(local.advertise.host) == Reach::every_address) {
    advertise.value_or(listen.value_or(table))
        .refuse(fmt::format("clients cannot be told to connect to {}", local.advertise),
                fmt::format(R"(set advertise = "HOST:{}", with the name that they reach this host by)",
                            local.advertise.port));
  }
}

std::map<std::string, Secret> read_users(const Setting& table) {
  std::map<std::string, Secret> users;
  for (const Setting& user : table.entries()) {
    if (user.node().is_table()) user.refuse_key("a user's name has a dot in it", "put the name in quotes");
    if (user.name().empty() || user.name() == "ANONYMOUS") {
      user.refuse_key(fmt::format("{:?} cannot name a user", user.name()), "choose another name");
    }
    if (user.text().empty()) user.refuse(fmt::format("user {:?} has an empty password", user.name()), "give one");
    users.emplace(user.name(), user.secret());
  }
  if (users.empty()) table.refuse_key("'users' is empty", R"(add NAME = "${file:PATH}", or remove the table)");
  return users;
}

void read_access(const Setting& table, Local& local) {
  if (const auto value = table.find("tls")) local.tls = read_server_tls(*value);
  if (const auto value = table.find("users")) local.users = read_users(*value);
  if (const auto value = table.find("keytab")) local.keytab = value->path();
  if (const auto value = table.find("allow_anonymous")) local.allow_anonymous = value->boolean();
  if (const auto list = table.find("super_users")) {
    for (const Setting& item : list->items()) {
      const std::string name = item.text();
      local.super_users.push_back(name.starts_with("User:") ? name : "User:" + name);
    }
    if (!local.super_users.empty() && !local.authenticates()) {
      list->refuse_key("'super_users' means nothing while nobody logs in", "add users, keytab or tls.client_ca");
    }
  }
}

}  // namespace

bool Local::authenticates() const { return !users.empty() || !keytab.empty() || (tls && !tls->ca.empty()); }

Local read_local(const Setting& table) {
  table.check_keys(
      "[local]",
      {"name", "listen", "advertise", "allow_anonymous", "topic_config", "tls", "users", "keytab", "super_users"}, {});
  Local local{.name = read_name(table)};
  read_access(table, local);
  read_addresses(table, local);
  if (const auto defaults = table.find("topic_config")) local.topic_config = read_topic_defaults(*defaults);
  return local;
}

}  // namespace antipode::config
