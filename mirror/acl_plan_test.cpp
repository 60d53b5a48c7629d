#include "mirror/acl_plan.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "config/security.h"
#include "mirror/acl_scope.h"
#include "mirror/least_acls.h"
#include "offsets/flow_state.h"

namespace antipode::mirror {
namespace {

using enum Acl::Operation;
using protocol::AclSet;
using Resource = Acl::Resource;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::UnorderedElementsAre;

// A name that ends in '*' is a prefix.
Acl allow(const std::string& user, Acl::Operation operation, std::string name, Resource resource = Resource::topic) {
  Acl acl = name.ends_with('*') ? names_starting(name.substr(0, name.size() - 1), resource)
                                : Acl{.resource = resource, .name = std::move(name)};
  acl.principal = "User:" + user;
  acl.operation = operation;
  return acl;
}

Acl denied(Acl acl) {
  acl.permission = Acl::Permission::deny;
  return acl;
}

Acl in_group(const std::string& user, std::string name) { return allow(user, read, std::move(name), Resource::group); }

std::vector<config::NameRule> rules(std::initializer_list<const char*> texts) {
  std::vector<config::NameRule> parsed;
  for (const char* text : texts) parsed.push_back(config::NameRule::parse(text).value());
  return parsed;
}

class AclPlanTest : public ::testing::Test {
 protected:
  void journal(const offsets::Entries& entries) {
    for (const auto& [key, value] : entries) ASSERT_TRUE(state_.apply(key, value));
  }
  void carry_out(const AclPlan& plan) {
    journal(plan.intents);
    for (const Acl& acl : plan.revoke) target_.erase(acl);
    for (const Acl& acl : plan.deny) target_.insert(acl);
    for (const Acl& acl : plan.allow) target_.insert(acl);
    for (const Acl& acl : plan.lift) target_.erase(acl);
    journal(plan.receipts);
  }
  [[nodiscard]] AclPlan plan() const {
    return plan_acls(subjects_, source_, target_, state_.copied_acls, state_.held_acls);
  }
  std::vector<Acl> synced() {
    carry_out(plan());
    const AclPlan again = plan();
    EXPECT_TRUE(again.intents.empty() && again.allow.empty() && again.deny.empty() && again.receipts.empty());
    return {target_.begin(), target_.end()};
  }
  std::vector<Acl> promoted() {
    synced();
    subjects_.topics.front().settled = true;
    carry_out(plan_grants({subjects_.topics.front().id}, target_, state_.held_acls));
    return synced();
  }

  AclSubjects subjects_{.topics = {{.id = {{1}}, .name = "orders", .target_name = "east.orders"}},
                        .group_filter = {.include = rules({".*"})},
                        .own_principal = "User:mirror"};
  AclSet source_;
  AclSet target_;
  offsets::FlowState state_;
};

TEST_F(AclPlanTest, PrefixesAndWildcardsBecomeTheMirrorsOwnName) {
  source_ = {allow("a", read, "ord*"), allow("b", describe, "*"), allow("c", read, "other"),
             denied(allow("d", read, "o*"))};
  EXPECT_THAT(synced(), ElementsAre(allow("a", read, "east.orders"), allow("b", describe, "east.orders"),
                                    denied(allow("d", read, "east.orders"))));
}

TEST_F(AclPlanTest, ARemovalFollowsButSparesWhatOthersMade) {
  source_ = {allow("a", read, "orders"), allow("b", read, "orders")};
  target_ = {allow("b", read, "east.orders")};
  synced();
  source_ = {};
  EXPECT_THAT(synced(), ElementsAre(allow("b", read, "east.orders")));
  EXPECT_THAT(state_.copied_acls, IsEmpty());
}

TEST_F(AclPlanTest, ACopyThatWasJournalledButNeverMadeIsMadeOrForgotten) {
  source_ = {allow("a", read, "orders"), allow("b", read, "orders")};
  journal(plan().intents);
  source_.erase(allow("b", read, "orders"));
  EXPECT_THAT(synced(), ElementsAre(allow("a", read, "east.orders")));
  EXPECT_EQ(state_.copied_acls.size(), 1);
}

TEST_F(AclPlanTest, CopiesGoWhenTheMirrorIsNoLongerOurs) {
  source_ = {allow("a", all, "orders")};
  synced();
  subjects_.topics.clear();
  EXPECT_THAT(synced(), IsEmpty());
  EXPECT_THAT(state_.held_acls, IsEmpty());
}

TEST_F(AclPlanTest, NothingThatChangesAMirrorIsAllowedBeforePromotion) {
  for (const auto operation : {all, write, create, remove, alter, alter_configs})
    source_.insert(allow("a", operation, "orders"));
  synced();
  EXPECT_EQ(target_.allowed({"User:a"}, Resource::topic, "east.orders").bits,
            protocol::Operations::of({read, describe, describe_configs}).bits);
  promoted();
  EXPECT_EQ(target_.allowed({"User:a"}, Resource::topic, "east.orders").bits,
            protocol::Operations::on(Resource::topic).bits);
}

TEST_F(AclPlanTest, PromotionBringsOnlyTheWritersTransactionalIdsAndTheDenials) {
  const Acl own_ids = allow("a", write, "a-*", Resource::transactional_id);
  source_ = {allow("a", write, "orders"), denied(allow("m", write, "*")), own_ids,
             allow("b", write, "b-1", Resource::transactional_id),
             denied(allow("m", all, "*", Resource::transactional_id))};
  EXPECT_THAT(synced(), IsEmpty());
  EXPECT_THAT(promoted(),
              UnorderedElementsAre(allow("a", write, "east.orders"), denied(allow("m", write, "east.orders")), own_ids,
                                   denied(allow("m", all, "a-*", Resource::transactional_id))));
}

TEST_F(AclPlanTest, AWriteGrantThatWasRemovedIsNotMadeAtPromotion) {
  source_ = {allow("a", write, "orders")};
  synced();
  source_ = {};
  EXPECT_THAT(promoted(), IsEmpty());
}

TEST_F(AclPlanTest, AfterPromotionTheSourceHasNoSayOverTheTopicOrItsReaders) {
  subjects_.topics.push_back({.id = {{2}}, .name = "other", .target_name = "other"});
  source_ = {allow("a", all, "orders"), in_group("a", "billing")};
  const std::vector<Acl> at_the_cut = promoted();
  source_ = {allow("late", read, "orders")};
  EXPECT_EQ(synced(), at_the_cut);
}

TEST_F(AclPlanTest, TheWayBackAddsNothingThatAPrefixThereGivesAlready) {
  source_ = {allow("a", read, "orders"), allow("a", write, "orders")};
  target_ = {allow("a", all, "east.*")};
  EXPECT_THAT(promoted(), ElementsAre(allow("a", all, "east.*")));
}

TEST_F(AclPlanTest, TheFlowDoesNotLockItselfOut) {
  source_ = {denied(allow("mirror", write, "*")), denied(allow("mirror", describe_configs, "*"))};
  EXPECT_THAT(promoted(), IsEmpty());
}

TEST_F(AclPlanTest, GroupAclsFollowForReadersOfMirrorsAndForGroupsThatFollow) {
  subjects_.groups = {"billing"};
  source_ = {allow("a", read, "orders"), in_group("a", "app-*"), in_group("b", "billing"), in_group("c", "unrelated")};
  EXPECT_THAT(synced(),
              UnorderedElementsAre(allow("a", read, "east.orders"), in_group("a", "app-*"), in_group("b", "billing")));
}

TEST_F(AclPlanTest, AGroupWildcardNarrowsToWhatTheFlowChoosesAndSoDoItsDenials) {
  subjects_.group_filter = {.include = rules({"app-.*", "job-[0-9]+", "web-.*"}), .exclude = rules({"web-test.*"})};
  subjects_.groups = {"app-1", "job-7", "web-1"};
  source_ = {in_group("*", "*"), denied(in_group("m", "a*"))};
  EXPECT_THAT(synced(), UnorderedElementsAre(in_group("*", "app-*"), in_group("*", "job-7"), in_group("*", "web-1"),
                                             denied(in_group("m", "app-*"))));
}

std::vector<std::string> spelled(const char* pattern) {
  std::vector<std::string> words;
  for (const auto& [names, exact] : scopes_of(rules({pattern}), Resource::topic)) {
    words.push_back(fmt::format("{}{}{}", prefix_of(names), is_one_name(names) ? "" : "*", exact ? "" : "?"));
  }
  return words;
}

TEST(AclScope, APatternGivesTheLongestPrefixThatAllItsNamesHave) {
  EXPECT_THAT(spelled("a.b"), ElementsAre("a.b"));
  EXPECT_THAT(spelled(".*"), ElementsAre("*"));
  EXPECT_THAT(spelled(R"(^pay\..*$)"), ElementsAre("pay.*"));
  EXPECT_THAT(spelled("orders?"), ElementsAre("order*?"));
  EXPECT_THAT(spelled(R"(a|b\d+|c(d|e)|f[|]g)"), ElementsAre("a", "b*?", "c*?", "f*?"));
  EXPECT_THAT(spelled("x(?i)y|z"), ElementsAre("*?"));
}

TEST(LeastAcls, FollowTheRenameAndLeaveOutWhatAPrefixSpans) {
  const config::Flow flow{.source = {.name = "east"},
                          .topics = {.include = rules({"orders", "pay.eu", R"(pay\..*)"})},
                          .rename = "{source}.{topic}.copy"};
  std::vector<std::string> names;
  for (const Need& need : least_acls(flow, "id", Side::target)) names.push_back(need.names.name);
  EXPECT_THAT(names, ElementsAre("east.orders.copy", "east.pay.", "antipode.id.", "antipode.id.", ""));
  EXPECT_EQ(topic_names(flow.reversed(), Side::source), topic_names(flow, Side::target));
  EXPECT_EQ(topic_names(flow.reversed(), Side::target), topic_names(flow, Side::source));
}

TEST(LeastAcls, ACommandKeepsNamesAsText) {
  const config::Cluster cluster{.bootstrap = std::vector<Address>{{"::1", 9092}},
                                .sasl = std::make_shared<config::Sasl>(config::Sasl{.username = Secret("o'b $(x)")})};
  EXPECT_EQ(grant_command(cluster, {.names = {.name = "-t"}, .operations = {read}}),
            R"(kafka-acls.sh --bootstrap-server '[::1]:9092' --command-config admin.properties --add )"
            R"sh(--allow-principal 'User:o'\''b $(x)' --operation Read --topic=-t)sh");
}

}  // namespace
}  // namespace antipode::mirror
