#include "protocol/acl_set.h"

#include <gmock/gmock.h>

namespace antipode::protocol {
namespace {

using enum Acl::Operation;
using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

constexpr auto topic = Acl::Resource::topic;
constexpr auto prefixed = Acl::Pattern::prefixed;
constexpr auto deny = Acl::Permission::deny;
constexpr Requester alice{.principal = "User:alice", .host = "10.0.0.1"};

TEST(AclSet, NamesPrefixesAndWildcardsApplyAndNothingElse) {
  const AclSet acls{{.name = "orders", .principal = "User:alice", .operation = write},
                    {.pattern = prefixed, .name = "ord", .principal = "User:*", .operation = read},
                    {.name = "*", .principal = "User:alice", .operation = describe_configs},
                    {.pattern = prefixed, .name = "*", .principal = "User:alice", .operation = alter},
                    {.name = "orders", .principal = "User:bob", .operation = all},
                    {.resource = Acl::Resource::group, .name = "orders", .principal = "User:alice", .operation = all}};

  EXPECT_EQ(acls.allowed(alice, topic, "orders").bits, Operations::of({read, write, describe, describe_configs}).bits);
  EXPECT_EQ(acls.allowed(alice, topic, "ord").bits, Operations::of({read, describe, describe_configs}).bits);
  EXPECT_EQ(acls.allowed(alice, topic, "or").bits, Operations::of({describe_configs}).bits);
}

TEST(AclSet, ADenialWinsButImpliesNoOther) {
  const AclSet acls{{.name = "orders", .principal = "User:alice", .operation = all},
                    {.name = "*", .principal = "User:*", .operation = read, .permission = deny}};
  EXPECT_FALSE(acls.allowed(alice, topic, "orders").has(read));
  EXPECT_TRUE(acls.allowed(alice, topic, "orders").has(describe));
}

TEST(AclSet, AHostMatchesInEverySpelling) {
  const AclSet acls{{.name = "t", .principal = "User:alice", .host = "10.0.0.1"},
                    {.name = "t", .principal = "User:alice", .host = "0:0:0:0:0:0:0:1"}};
  for (const char* host : {"10.0.0.1", "::ffff:10.0.0.1", "::1"}) {
    EXPECT_TRUE(acls.allowed({"User:alice", host}, topic, "t").has(read)) << host;
  }
  for (const char* host : {"10.0.0.2", "::2", ""}) {
    EXPECT_FALSE(acls.allowed({"User:alice", host}, topic, "t").has(read)) << host;
  }
}

TEST(AclSet, RemovingOnePrefixLeavesAnotherOfItsLength) {
  const Acl removed{.pattern = prefixed, .name = "aa", .principal = "User:alice"};
  AclSet acls{removed, {.pattern = prefixed, .name = "bb", .principal = "User:alice"}};
  acls.erase(removed);
  acls.erase(removed);
  EXPECT_FALSE(acls.allowed(alice, topic, "aa1").has(read));
  EXPECT_TRUE(acls.allowed(alice, topic, "bb1").has(read));
}

TEST(AclSet, APrefixAllowsSomeTopicUnlessAllOfItIsDenied) {
  AclSet acls{{.pattern = prefixed, .name = "ord", .principal = "User:alice", .operation = write},
              {.name = "ord", .principal = "User:alice", .operation = write, .permission = deny}};
  EXPECT_TRUE(acls.allows_some(alice, topic, write));
  acls.insert({.pattern = prefixed, .name = "o", .principal = "User:*", .operation = all, .permission = deny});
  EXPECT_FALSE(acls.allows_some(alice, topic, write));
}

TEST(AclSet, AFilterTakesANameAsWrittenUnlessItAsksForMatches) {
  const Acl literal{.name = "orders", .principal = "User:a"};
  const Acl prefix{.pattern = prefixed, .name = "ord", .principal = "User:a"};
  const Acl wildcard{.name = "*", .principal = "User:a"};
  const AclSet acls{literal, prefix, wildcard, {.name = "other", .principal = "User:a"}};
  EXPECT_THAT(acls.matching(AclFilter::only(prefix)), ElementsAre(prefix));

  AclFilter filter = AclFilter::every();
  filter.resource_name = "orders";
  EXPECT_THAT(acls.matching(filter), ElementsAre(literal));
  filter.pattern_type = std::to_underlying(Acl::Pattern::match);
  EXPECT_THAT(acls.matching(filter), UnorderedElementsAre(literal, prefix, wildcard));
}

}  // namespace
}  // namespace antipode::protocol
