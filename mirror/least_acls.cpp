#include "mirror/least_acls.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "config/security.h"
#include "mirror/acl_scope.h"
#include "protocol/acl_set.h"

namespace antipode::mirror {
namespace {

using Operation = Acl::Operation;
using Resource = Acl::Resource;

std::string quoted_for_shell(std::string_view word) {
  const auto harmless = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || std::string_view("_-.,:=/@").contains(letter);
  };
  if (!word.empty() && std::ranges::all_of(word, harmless)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return quoted + "'";
}

Acl renamed(const config::Flow& flow, const Acl& names) {
  if (is_one_name(names)) return {.name = flow.target_topic(names.name)};
  const std::string start = flow.target_topic(prefix_of(names) + '*');
  return names_starting(start.substr(0, start.rfind('*')), Resource::topic);
}

// Leaves out the names that others among them span.
void add_needs(const std::set<Acl>& wanted, const std::vector<Operation>& operations, std::vector<Need>& needs) {
  protocol::AclSet all;
  for (const Acl& names : wanted) all.insert(names);
  for (const Acl& names : wanted) {
    const auto wider = [&](const Acl& other) { return other != names && protocol::spans(other, names); };
    if (std::ranges::none_of(all.applying_to(names.resource, names.name), wider)) needs.emplace_back(names, operations);
  }
}

}  // namespace

std::vector<Operation> operations_on_topics(Side side) {
  using enum Operation;
  if (side == Side::source) return {read, describe_configs};
  return {create, read, write, alter, alter_configs};
}

std::vector<Operation> operations_on_journal() {
  using enum Operation;
  return {create, read, write, describe_configs};
}

std::set<Acl> topic_names(const config::Flow& flow, Side side) {
  config::Flow forward = flow.backward ? flow.reversed() : flow;
  forward.backward = false;
  const bool as_written = (side == Side::source) != flow.backward;
  std::set<Acl> names;
  for (const AclScope& scope : scopes_of(flow.topics.include, Resource::topic)) {
    names.insert(as_written ? scope.names : renamed(forward, scope.names));
  }
  return names;
}

std::set<Acl> group_names(const config::Flow& flow) {
  std::set<Acl> names;
  for (const AclScope& scope : scopes_of(flow.groups.include, Resource::group)) names.insert(scope.names);
  return names;
}

std::vector<Need> least_acls(const config::Flow& flow, std::string_view id, Side side) {
  const bool on_source = side == Side::source;
  std::vector<Need> needs;
  add_needs(topic_names(flow, side), operations_on_topics(side), needs);
  add_needs(group_names(flow), {on_source ? Operation::describe : Operation::read}, needs);
  std::vector<Operation> on_cluster;
  if (flow.acls) on_cluster.push_back(on_source ? Operation::describe : Operation::alter);
  if (!on_source) {
    const std::string own = fmt::format("antipode.{}.", id);
    needs.emplace_back(names_starting(own, Resource::topic), operations_on_journal());
    needs.push_back({.names = names_starting(own, Resource::transactional_id), .operations = {Operation::write}});
    on_cluster.push_back(Operation::describe_configs);
  }
  if (!on_cluster.empty()) needs.emplace_back(Acl{.resource = Resource::cluster}, on_cluster);
  return needs;
}

std::optional<std::string> principal_on(const config::Cluster& cluster) {
  if (!cluster.sasl) {
    if (cluster.tls && !cluster.tls->cert.empty()) return std::nullopt;
    return "User:ANONYMOUS";
  }
  std::string name = cluster.sasl->username.reveal().value_or("");
  if (cluster.sasl->mechanism == config::Mechanism::gssapi) {
    const std::string& principal = cluster.sasl->kerberos.principal;
    name = principal.substr(0, principal.find_first_of("/@"));
  }
  if (name.empty()) return std::nullopt;
  return "User:" + name;
}

std::string grant_command(const config::Cluster& cluster, const Need& need) {
  const auto addresses = cluster.bootstrap.value_or(std::vector<Address>{});
  std::vector<std::string> words{"kafka-acls.sh", "--bootstrap-server", fmt::to_string(fmt::join(addresses, ","))};
  if (cluster.tls || cluster.sasl) words.append_range(std::array{"--command-config", "admin.properties"});
  words.append_range(std::array{"--add", "--allow-principal"});
  words.push_back(principal_on(cluster).value_or("User:PRINCIPAL"));
  for (const Operation operation : need.operations) {
    words.emplace_back("--operation");
    words.emplace_back(protocol::name_of(operation));
  }
  words.push_back(fmt::format("--{}", protocol::name_of(need.names.resource)));
  if (need.names.name.starts_with('-')) {  // As a word of its own, it would pass for an option.
    words.back() += '=' + need.names.name;
  } else if (need.names.resource != Resource::cluster) {
    words.push_back(need.names.name);
  }
  if (need.names.pattern == Acl::Pattern::prefixed)
    words.append_range(std::array{"--resource-pattern-type", "prefixed"});
  return fmt::to_string(fmt::join(words | std::views::transform(quoted_for_shell), " "));
}

}  // namespace antipode::mirror
