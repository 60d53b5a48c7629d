#include "protocol/acl_set.h"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace antipode::protocol {
namespace {

using Resource = Acl::Resource;
using Pattern = Acl::Pattern;
using Operation = Acl::Operation;
using Permission = Acl::Permission;

constexpr std::size_t longest_text = 1024;

template <class Enum>
bool among(Enum value, Enum first, Enum last) {
  return first <= value && value <= last;
}

std::unexpected<Error> invalid(std::string what) {
  return fail({.what = std::move(what), .code = std::to_underlying(ErrorCode::invalid_request)});
}

bool is_wildcard(const Acl& acl) { return acl.pattern == Pattern::literal && acl.name == every_name; }

// IPv4 addresses in the form that they have on a socket that takes both families.
std::optional<std::array<std::uint8_t, 16>> address_of(std::string_view host) {
  const std::string text = fmt::format("{}{}", host.contains(':') ? "" : "::ffff:", host);
  std::array<std::uint8_t, 16> bytes{};
  return ::inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1 ? std::optional(bytes) : std::nullopt;
}

// An address with colons has many spellings, and a denial must hold for all.
bool same_host(std::string_view one, std::string_view other) {
  if (!one.contains(':') && !other.contains(':')) return one == other;
  const auto address = address_of(one);
  return one == other || (address && address == address_of(other));
}

bool concerns(const Acl& acl, Requester who) {
  return (acl.principal == who.principal || acl.principal == every_user) &&
         (acl.host == every_name || same_host(acl.host, who.host));
}

bool name_matches(const AclFilter& filter, const Acl& acl) {
  const Pattern pattern{filter.pattern_type};
  if (pattern != Pattern::any && pattern != Pattern::match && pattern != acl.pattern) return false;
  if (!filter.resource_name) return true;
  return pattern == Pattern::match ? spans(acl, {.resource = acl.resource, .name = *filter.resource_name}) ||
                                         acl.name == *filter.resource_name
                                   : acl.name == *filter.resource_name;
}

bool matches(const AclFilter& filter, const Acl& acl) {
  const auto same = []<class Enum>(std::int8_t wanted, Enum value) {
    return Enum{wanted} == Enum::any || Enum{wanted} == value;
  };
  return same(filter.resource_type, acl.resource) && same(filter.operation, acl.operation) &&
         same(filter.permission_type, acl.permission) && (!filter.principal || filter.principal == acl.principal) &&
         (!filter.host || filter.host == acl.host) && name_matches(filter, acl);
}

}  // namespace

Operations Operations::on(Resource resource) {
  using enum Operation;
  switch (resource) {
    case Resource::topic:
      return of({read, write, create, remove, alter, describe, describe_configs, alter_configs});
    case Resource::group:
      return of({read, remove, describe, describe_configs, alter_configs});
    case Resource::cluster:
      return of({create, alter, describe, cluster_action, describe_configs, alter_configs, idempotent_write});
    case Resource::transactional_id:
      return of({write, describe});
    default:
      return {};
  }
}

Operations reach_of(const Acl& acl) {
  using enum Operation;
  if (acl.operation == all) return Operations::on(acl.resource);
  if (acl.allows() && Operations::of({read, write, remove, alter}).has(acl.operation)) {
    return Operations::of({acl.operation, describe});
  }
  if (acl.allows() && acl.operation == alter_configs) return Operations::of({alter_configs, describe_configs});
  return Operations::of({acl.operation});
}

bool spans(const Acl& wide, const Acl& narrow) {
  if (wide.resource != narrow.resource) return false;
  if (is_wildcard(wide) || is_wildcard(narrow)) return is_wildcard(wide);
  if (wide.pattern == Pattern::prefixed) return narrow.name.starts_with(wide.name);
  return narrow.pattern == Pattern::literal && narrow.name == wide.name;
}

std::string_view name_of(Operation operation) {
  constexpr std::array names{"Unknown",
                             "Any",
                             "All",
                             "Read",
                             "Write",
                             "Create",
                             "Delete",
                             "Alter",
                             "Describe",
                             "ClusterAction",
                             "DescribeConfigs",
                             "AlterConfigs",
                             "IdempotentWrite",
                             "CreateTokens",
                             "DescribeTokens",
                             "TwoPhaseCommit"};
  const auto index = static_cast<std::uint8_t>(operation);
  return names.at(index < names.size() ? index : 0);
}

std::string_view name_of(Resource resource) {
  constexpr std::array names{"unknown",          "any",           "topic", "group", "cluster", "transactional-id",
                             "delegation-token", "user-principal"};
  const auto index = static_cast<std::uint8_t>(resource);
  return names.at(index < names.size() ? index : 0);
}

Result<> check_acl(const Acl& acl) {
  if (!among(acl.resource, Resource::topic, Resource::user)) return invalid("an ACL needs one kind of resource");
  if (!among(acl.pattern, Pattern::literal, Pattern::prefixed)) return invalid("an ACL must be literal or prefixed");
  if (!among(acl.operation, Operation::all, Operation::two_phase_commit)) return invalid("an ACL needs an operation");
  if (!among(acl.permission, Permission::deny, Permission::allow)) return invalid("an ACL must allow or deny");
  if (acl.name.empty() || acl.host.empty()) return invalid("an ACL needs a resource name and a host, or '*'");
  if (acl.resource == Resource::cluster && acl.name != cluster_name) {
    return invalid(fmt::format("the cluster's only name is '{}'", cluster_name));
  }
  if (!acl.principal.contains(':')) return invalid("a principal starts with its type, as in 'User:alice'");
  if (std::max({acl.name.size(), acl.principal.size(), acl.host.size()}) > longest_text) {
    return invalid(fmt::format("an ACL's name, principal and host may each have {} bytes", longest_text));
  }
  return {};
}

Result<> check_filter(const AclFilter& filter) {
  const bool known = among(Resource{filter.resource_type}, Resource::any, Resource::user) &&
                     among(Pattern{filter.pattern_type}, Pattern::any, Pattern::prefixed) &&
                     among(Operation{filter.operation}, Operation::any, Operation::two_phase_commit) &&
                     among(Permission{filter.permission_type}, Permission::any, Permission::allow);
  if (!known) return invalid("the filter has an unknown resource, pattern, operation or permission");
  return {};
}

void AclSet::insert(const Acl& acl) {
  if (acls_.insert(acl).second && acl.pattern == Pattern::prefixed) ++prefix_lengths_[acl.name.size()];
}

void AclSet::erase(const Acl& acl) {
  if (acls_.erase(acl) == 0 || acl.pattern != Pattern::prefixed) return;
  if (--prefix_lengths_.at(acl.name.size()) == 0) prefix_lengths_.erase(acl.name.size());
}

void AclSet::for_each_spelling(std::string_view name, const auto& visit) const {
  visit(Pattern::literal, every_name);
  if (name != every_name) visit(Pattern::literal, name);
  for (const auto& [length, count] : prefix_lengths_) {
    if (length > name.size()) break;
    visit(Pattern::prefixed, name.substr(0, length));
  }
}

auto AclSet::under(const auto& key) const {
  return std::ranges::subrange(acls_.lower_bound(key), acls_.end()) |
         std::views::take_while([key](const Acl& acl) { return Order::key(acl, key) == key; });
}

Operations AclSet::allowed(Requester who, Resource resource, std::string_view name) const {
  std::uint32_t granted = 0;
  std::uint32_t denied = 0;
  for_each_spelling(name, [&](Pattern pattern, std::string_view spelling) {
    for (const std::string_view principal : {who.principal, every_user}) {
      for (const Acl& acl : under(Order::Holder(resource, pattern, spelling, principal))) {
        if (concerns(acl, who)) (acl.allows() ? granted : denied) |= reach_of(acl).bits;
      }
    }
  });
  return {granted & ~denied & Operations::on(resource).bits};
}

bool AclSet::allows_some(Requester who, Resource resource, Operation operation) const {
  return std::ranges::any_of(acls_, [&](const Acl& acl) {
    if (acl.resource != resource || !acl.allows() || !concerns(acl, who)) return false;
    // No ACL names this extension of a prefix, so only one that denies the whole prefix applies to it.
    const std::string sample = acl.pattern == Pattern::prefixed ? acl.name + '\0' : acl.name;
    return allowed(who, resource, sample).has(operation);
  });
}

std::vector<Acl> AclSet::applying_to(Resource resource, std::string_view name) const {
  std::vector<Acl> found;
  for_each_spelling(name, [&](Pattern pattern, std::string_view spelling) {
    for (const Acl& acl : under(Order::Name(resource, pattern, spelling))) found.push_back(acl);
  });
  return found;
}

std::vector<Acl> AclSet::matching(const AclFilter& filter) const {
  const auto among_those = [&](auto&& candidates) {
    return std::ranges::to<std::vector>(candidates |
                                        std::views::filter([&](const Acl& acl) { return matches(filter, acl); }));
  };
  const Resource resource{filter.resource_type};
  const Pattern pattern{filter.pattern_type};
  if (resource == Resource::any || pattern < Pattern::literal || !filter.resource_name) return among_those(acls_);
  return among_those(under(Order::Name(resource, pattern, *filter.resource_name)));
}

}  // namespace antipode::protocol
