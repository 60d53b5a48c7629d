#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <ranges>
#include <utility>

#include "config/addresses.h"
#include "config/read.h"
#include "config/security.h"
#include "config/text.h"

namespace antipode::config {
namespace {

constexpr std::array<std::string_view, 5> mechanisms{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "GSSAPI",
                                                     "OAUTHBEARER"};

std::filesystem::path optional_path(const Setting& table, std::string_view key) {
  return table.find(key).transform(&Setting::path).value_or("");
}

std::shared_ptr<const Tls> read_tls_files(const Setting& table, std::string_view ca_key) {
  if (table.find("key")) std::ignore = table.require("cert", "'tls'", "the key's certificate, as cert");
  auto tls = std::make_shared<Tls>();
  tls->ca = optional_path(table, ca_key);
  tls->cert = optional_path(table, "cert");
  tls->key = optional_path(table, "key");
  if (const auto password = table.find("key_password")) tls->key_password = password->secret();
  return tls;
}

Mechanism read_mechanism(const Setting& setting) {
  std::string name = setting.text();
  for (char& letter : name) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const auto* found = std::ranges::find(mechanisms, name);
  if (found == mechanisms.end()) {
    setting.refuse(fmt::format("there is no SASL mechanism {:?}", name),
                   name == "AWS_MSK_IAM" ? "use OAUTHBEARER, with a 'token_command' that prints an MSK token"
                                         : fmt::format("did you mean {:?}?", nearest(name, mechanisms)));
  }
  return static_cast<Mechanism>(found - mechanisms.begin());
}

Kerberos read_kerberos(const Setting& table, std::string_view title) {
  table.check_keys(title, {"mechanism", "principal", "keytab", "service"}, {});
  Kerberos kerberos{.keytab = optional_path(table, "keytab")};
  if (const auto principal = table.find("principal")) kerberos.principal = principal->text();
  if (const auto service = table.find("service")) kerberos.service = service->text();
  return kerberos;
}

std::string read_token_url(const Setting& setting) {
  static const RE2 shape{R"((?i)http(s?)://(?:([\w.-]+)|\[([[:xdigit:]:.]+)\])(?::\d+)?(?:[/?][!-~]*)?)"};
  std::string url{trim(setting.text())};
  std::string secure;
  std::string name;
  std::string ipv6;
  if (!RE2::FullMatch(url, shape, &secure, &name, &ipv6)) {  // It may hold a password, so it is not shown.
    setting.refuse("'token_url' is not a web address", "write https://HOST/PATH, with no user or password in it");
  }
  if (secure.empty() && reach_of(name + ipv6) != Reach::loopback) {
    setting.refuse("'token_url' would send the client's secret in clear", "use https://");
  }
  return url;
}

// The grammar is that of RFC 7628.
std::map<std::string, std::string> read_extensions(const Setting& table) {
  static const RE2 name{"[A-Za-z]+"};
  static const RE2 value{R"([!-~ \t\r\n]+)"};
  std::map<std::string, std::string> extensions;
  for (const Setting& entry : table.entries()) {
    if (entry.name() == "auth" || !RE2::FullMatch(entry.name(), name)) {
      entry.refuse_key(fmt::format("{:?} cannot name an extension", entry.name()), "use letters only, and not 'auth'");
    }
    std::string text = entry.text();
    if (!RE2::FullMatch(text, value)) entry.refuse("an extension's value is empty or not ASCII", "use printable ASCII");
    extensions.emplace(entry.name(), std::move(text));
  }
  return extensions;
}

std::vector<std::string> read_command(const Setting& setting) {
  if (!setting.node().is_array() || setting.items().empty()) {
    setting.refuse("'token_command' is run without a shell, so it must be a list of words",
                   R"(write something like ["print-token", "--region", "eu-west-1"])");
  }
  auto words = setting.items() | std::views::transform(&Setting::text) | std::ranges::to<std::vector>();
  if (words.front().contains('/')) words.front() = setting.items().front().path();
  return words;
}

OAuth read_oauth(const Setting& table, std::string_view title) {
  table.check_keys(title,
                   {"mechanism", "token_url", "token_ca", "client_id", "client_secret", "scope", "token_file",
                    "token_command", "extensions"},
                   {});
  const auto url = table.find("token_url");
  const auto command = table.find("token_command");
  if (std::ranges::count(std::array{url.has_value(), command.has_value(), table.find("token_file").has_value()},
                         true) != 1) {
    table.refuse_key("OAUTHBEARER needs one source of tokens", "set one of token_url, token_file and token_command");
  }
  for (const std::string_view key : {"token_ca", "client_id", "client_secret", "scope"}) {
    if (const auto stray = table.find(key); stray && !url) {
      stray->refuse_key(fmt::format("'{}' is only used with 'token_url'", key), "remove it");
    }
  }
  OAuth oauth{.token_ca = optional_path(table, "token_ca"), .token_file = optional_path(table, "token_file")};
  if (command) oauth.token_command = read_command(*command);
  if (const auto extensions = table.find("extensions")) oauth.extensions = read_extensions(*extensions);
  if (!url) return oauth;
  const Setting id = table.require("client_id", title, R"(client_id = "NAME")");
  const Setting secret = table.require("client_secret", title, R"(client_secret = "${file:PATH}")");
  oauth.token_url = read_token_url(*url);
  oauth.client_id = id.secret();
  oauth.client_secret = secret.secret();
  if (const auto scope = table.find("scope")) oauth.scope = scope->text();
  return oauth;
}

}  // namespace

std::string_view format_as(Mechanism mechanism) { return mechanisms.at(std::to_underlying(mechanism)); }

std::shared_ptr<const Tls> read_client_tls(const Setting& setting) {
  if (setting.node().is_boolean()) return setting.boolean() ? std::make_shared<Tls>() : nullptr;
  if (!setting.node().is_table()) setting.refuse_type(R"(true, or a table such as { ca = "ca.pem" })");
  setting.check_keys("'tls'", {"ca", "cert", "key", "key_password"}, {});
  return read_tls_files(setting, "ca");
}

std::shared_ptr<const Tls> read_server_tls(const Setting& setting) {
  if (setting.is_false()) return nullptr;
  if (!setting.node().is_table()) setting.refuse_type(R"(a table such as { cert = "cert.pem", key = "key.pem" })");
  setting.check_keys("'tls'", {"cert", "key", "key_password", "client_ca"}, {});
  std::ignore = setting.require("cert", "'tls'", R"(cert = "cert.pem")");
  return read_tls_files(setting, "client_ca");
}

std::shared_ptr<const Sasl> read_sasl(const Setting& table) {
  if (table.is_false()) return nullptr;
  if (!table.node().is_table()) table.refuse_type(R"(a table such as { mechanism = "SCRAM-SHA-512", … })");
  auto sasl = std::make_shared<Sasl>();
  sasl->mechanism = read_mechanism(table.require("mechanism", "'sasl'", R"(mechanism = "SCRAM-SHA-512")"));
  const std::string title = fmt::format("'sasl' for {}", sasl->mechanism);
  if (sasl->mechanism == Mechanism::gssapi) {
    sasl->kerberos = read_kerberos(table, title);
  } else if (sasl->mechanism == Mechanism::oauthbearer) {
    sasl->oauth = read_oauth(table, title);
  } else {
    table.check_keys(title, {"mechanism", "username", "password"}, {});
    const Setting password = table.require("password", title, R"(password = "${file:PATH}")");
    sasl->username = table.require("username", title, R"(username = "NAME")").secret();
    sasl->password = password.secret();
  }
  return sasl;
}

}  // namespace antipode::config
