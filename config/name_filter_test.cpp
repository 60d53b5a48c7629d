#include "config/name_filter.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace antipode::config {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;
using enum Choice::Kind;

NameFilter filter(const std::vector<std::string>& include, const std::vector<std::string>& exclude = {}) {
  NameFilter result;
  for (const auto& text : include) result.include.push_back(NameRule::parse(text).value());
  for (const auto& text : exclude) result.exclude.push_back(NameRule::parse(text).value());
  return result;
}

Error refusal(const std::string& text) { return NameRule::parse(text).error_or(Error{.what = "accepted"}); }

TEST(TopicName, IsLegalByKafkasRules) {
  for (const char* name : {"a", "A-z_0.9", "...", "__consumer_offsets"}) EXPECT_TRUE(is_legal_topic_name(name)) << name;
  for (const char* name : {"", ".", "..", "a b", "a/b", "é", "a\n"}) EXPECT_FALSE(is_legal_topic_name(name)) << name;
  EXPECT_TRUE(is_legal_topic_name(std::string(249, 'a')));
  EXPECT_FALSE(is_legal_topic_name(std::string(250, 'a')));
}

TEST(NameFilter, TakesADotInALegalNameLiterally) {
  EXPECT_THAT(filter({"billing.internal"}).choose("billing.internal"), FieldsAre(named, "billing.internal"));
  EXPECT_THAT(filter({"billing.internal"}).choose("billing-internal"), FieldsAre(unmatched, ""));
}

TEST(NameFilter, MatchesAPatternAgainstTheWholeName) {
  const NameFilter either = filter({"a|b[0-9]"});
  EXPECT_THAT(either.choose("b7"), FieldsAre(matched, "a|b[0-9]"));
  for (const char* name : {"ab7", "b77", "xa"}) EXPECT_FALSE(either.choose(name).chosen()) << name;
}

TEST(NameFilter, LetsALiteralBeatAnyPattern) {
  EXPECT_THAT(filter({".*", "x-tmp"}, {".*-tmp"}).choose("x-tmp"), FieldsAre(named, "x-tmp"));
  EXPECT_THAT(filter({".*"}, {".*-tmp", "x-tmp"}).choose("x-tmp"), FieldsAre(excluded, "x-tmp"));
}

TEST(NameFilter, LetsExclusionWinBetweenTwoOfAKind) {
  EXPECT_THAT(filter({"x"}, {"x"}).choose("x"), FieldsAre(excluded, "x"));
  EXPECT_THAT(filter({".*"}, {"x.*"}).choose("x"), FieldsAre(excluded, "x.*"));
  EXPECT_EQ(filter({"y"}, {"x"}).choose("x").kind, unmatched);
}

TEST(NameFilter, ChoosesReservedNamesOnlyByName) {
  EXPECT_THAT(filter({".*"}).choose("__consumer_offsets"), FieldsAre(reserved, ".*"));
  EXPECT_THAT(filter({".*"}).choose("antipode.x.journal"), FieldsAre(reserved, ".*"));
  EXPECT_EQ(filter({".*", "__mine"}).choose("__mine").kind, named);
  for (const char* name : {"_schemas", "antipodes"}) EXPECT_EQ(filter({".*"}).choose(name).kind, matched) << name;
}

TEST(NameRule, RefusesAGlobAndGivesItsPattern) {
  EXPECT_EQ(refusal("*").fix, R"(write ".*")");
  EXPECT_EQ(refusal("orders-*").fix, R"(write "orders-.*")");
  EXPECT_EQ(refusal("*.log").fix, R"(write ".*\\.log")");
  for (const char* text : {"orders.*", ".*-a.*", "v[0-9]*", "(ab)*"}) EXPECT_EQ(refusal(text).what, "accepted") << text;
}

TEST(NameRule, RefusesWhatIsNeitherNameNorPattern) {
  EXPECT_THAT(refusal("").what, HasSubstr("empty"));
  EXPECT_THAT(refusal("(orders").what, HasSubstr("missing )"));
  EXPECT_THAT(refusal("(?!tmp).*").fix, HasSubstr("exclude_"));
  EXPECT_THAT(refusal(R"(\pL{1000})").what, HasSubstr("too large"));
}

}  // namespace
}  // namespace antipode::config
