#pragma once

#include <compare>
#include <cstdint>
#include <string>

namespace antipode {

// One of Kafka's access rules. Enumerators have Kafka's numbers, and a broker may send one that is not listed.
// `any` and `match` occur only in filters.
struct Acl {
  enum class Resource : std::int8_t { any = 1, topic, group, cluster, transactional_id, delegation_token, user };
  enum class Pattern : std::int8_t { any = 1, match, literal, prefixed };
  enum class Operation : std::int8_t {
    any = 1,
    all,
    read,
    write,
    create,
    remove,
    alter,
    describe,
    cluster_action,
    describe_configs,
    alter_configs,
    idempotent_write,
    create_tokens,
    describe_tokens,
    two_phase_commit,
  };
  enum class Permission : std::int8_t { any = 1, deny, allow };

  Resource resource = Resource::topic;
  Pattern pattern = Pattern::literal;
  std::string name;       // The literal "*" is every name.
  std::string principal;  // Such as "User:alice". "User:*" is everyone.
  std::string host = "*";
  Operation operation = Operation::read;
  Permission permission = Permission::allow;

  auto operator<=>(const Acl&) const = default;
  [[nodiscard]] bool allows() const { return permission == Permission::allow; }
  static void describe(auto& self, auto& fields) {
    fields(self.resource, self.pattern, self.name, self.principal, self.host, self.operation, self.permission);
  }
};

}  // namespace antipode
