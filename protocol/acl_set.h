#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/acl.h"
#include "base/result.h"
#include "protocol/acl_messages.h"

// What ACLs mean, by the rules of Kafka's StandardAuthorizer.
namespace antipode::protocol {

inline constexpr std::string_view every_name = "*";
inline constexpr std::string_view every_user = "User:*";
inline constexpr std::string_view cluster_name = "kafka-cluster";

// A set of operations, as in the protocol's `authorized_operations` fields.
struct Operations {
  std::uint32_t bits = 0;

  [[nodiscard]] static constexpr Operations of(std::initializer_list<Acl::Operation> operations) {
    Operations set;
    for (const Acl::Operation operation : operations) {
      if (const auto bit = static_cast<std::uint8_t>(operation); bit < 31) set.bits |= 1U << bit;
    }
    return set;
  }
  // All that can be done to such a resource.
  [[nodiscard]] static Operations on(Acl::Resource resource);
  [[nodiscard]] constexpr bool has(Acl::Operation operation) const { return (bits & of({operation}).bits) != 0; }
};

// The operations that an ACL allows or denies: those that its own implies, too.
[[nodiscard]] Operations reach_of(const Acl& acl);
// Whether every name that `narrow` applies to is one that `wide` applies to.
[[nodiscard]] bool spans(const Acl& wide, const Acl& narrow);

// The names that kafka-acls.sh uses.
[[nodiscard]] std::string_view name_of(Acl::Operation operation);
[[nodiscard]] std::string_view name_of(Acl::Resource resource);

// Both fail with INVALID_REQUEST.
Result<> check_acl(const Acl& acl);
Result<> check_filter(const AclFilter& filter);

struct Requester {
  std::string_view principal;
  std::string_view host;
};

class AclSet {
  // Finds the ACLs of one name, or of one name and principal, without making a string.
  struct Order {
    using is_transparent = void;  // NOLINT(readability-identifier-naming)
    using Name = std::tuple<Acl::Resource, Acl::Pattern, std::string_view>;
    using Holder = std::tuple<Acl::Resource, Acl::Pattern, std::string_view, std::string_view>;

    static Name key(const Acl& acl, const Name& /*like*/) { return {acl.resource, acl.pattern, acl.name}; }
    static Holder key(const Acl& acl, const Holder& /*like*/) {
      return {acl.resource, acl.pattern, acl.name, acl.principal};
    }
    bool operator()(const Acl& left, const Acl& right) const { return left < right; }
    bool operator()(const Acl& acl, const auto& wanted) const { return key(acl, wanted) < wanted; }
    bool operator()(const auto& wanted, const Acl& acl) const { return wanted < key(acl, wanted); }
  };

 public:
  AclSet() = default;
  AclSet(std::initializer_list<Acl> acls) {
    for (const Acl& acl : acls) insert(acl);
  }

  void insert(const Acl& acl);
  void erase(const Acl& acl);
  [[nodiscard]] bool contains(const Acl& acl) const { return acls_.contains(acl); }
  [[nodiscard]] std::size_t size() const { return acls_.size(); }
  [[nodiscard]] auto begin() const { return acls_.begin(); }
  [[nodiscard]] auto end() const { return acls_.end(); }

  // What some ACL allows and none denies. The time grows with the logarithm of the set's size.
  [[nodiscard]] Operations allowed(Requester who, Acl::Resource resource, std::string_view name) const;
  // Whether there is any resource of this kind on which the operation is allowed.
  [[nodiscard]] bool allows_some(Requester who, Acl::Resource resource, Acl::Operation operation) const;
  // Everyone's literal, prefixed and wildcard ACLs that apply to a name.
  [[nodiscard]] std::vector<Acl> applying_to(Acl::Resource resource, std::string_view name) const;
  // In order.
  [[nodiscard]] std::vector<Acl> matching(const AclFilter& filter) const;

 private:
  // Calls `visit(pattern, name)` for each under which an ACL for `name` could be.
  void for_each_spelling(std::string_view name, const auto& visit) const;
  [[nodiscard]] auto under(const auto& key) const;

  std::set<Acl, Order> acls_;
  std::map<std::size_t, std::size_t> prefix_lengths_;  // How many prefixed ACLs have a name of each length.
};

}  // namespace antipode::protocol
