#include "broker/topic_rules.h"

#include <gtest/gtest.h>

#include "broker/refusal.h"

namespace antipode::broker {
namespace {

using enum ErrorCode;
using storage::Settings;
using Edits = std::vector<protocol::IncrementalAlterConfigsRequest::Config>;

ErrorCode code(const auto& result) { return result ? none : code_of(result.error()); }

TEST(TopicRules, RefuseWhatOneNodeCannotHold) {
  EXPECT_EQ(code(plan_topic({"t", 3, 2})), invalid_replication_factor);
  EXPECT_EQ(code(plan_topic({"t", 0, 1})), invalid_partitions);
  EXPECT_EQ(code(plan_topic({"t", -1, -1, {{0, {2}}}})), invalid_replica_assignment);
  EXPECT_EQ(code(plan_topic({"t", -1, -1, {{1, {1}}}})), invalid_replica_assignment);
  EXPECT_EQ(code(plan_topic({"__antipode_x", 1, 1})), invalid_topic_exception);
  EXPECT_EQ(plan_topic({"t", -1, -1, {{1, {1}}, {0, {1}}}}).value().partitions, 2);
  EXPECT_EQ(code(check_growth({"t", 3}, 3)), invalid_partitions);
}

TEST(TopicRules, CheckSettingsAsKafkaDoes) {
  const auto with = [](const char* key, const char* value) {
    return code(plan_topic({"t", 1, 1, {}, {{key, value}}}));
  };
  EXPECT_EQ(with("retention", "1"), invalid_config);
  EXPECT_EQ(with("retention.ms", "1h"), invalid_config);
  EXPECT_EQ(with("segment.bytes", "2147483648"), invalid_config);
  EXPECT_EQ(with("min.cleanable.dirty.ratio", "nan"), invalid_config);
  EXPECT_EQ(with("min.insync.replicas", "2"), none);
  EXPECT_EQ(with("cleanup.policy", "compact, delete"), none);
}

TEST(TopicRules, EditListsStartingFromTheValueInForce) {
  EXPECT_EQ(edit_settings({}, {}, Edits{{"cleanup.policy", 2, "compact"}}).value(),
            (Settings{{"cleanup.policy", "delete,compact"}}));
  EXPECT_EQ(edit_settings({}, {{"cleanup.policy", "compact,delete"}}, Edits{{"cleanup.policy", 3, "delete"}}).value(),
            (Settings{{"cleanup.policy", "compact"}}));
  EXPECT_EQ(code(edit_settings({}, {}, Edits{{"unknown", 1}})), invalid_config);
  EXPECT_EQ(code(edit_settings({}, {}, Edits{{"retention.ms", 2, "1"}})), invalid_config);
}

TEST(TopicRules, KeepTheMirrorMarkWhenAllSettingsAreReplaced) {
  const Settings own{{"antipode.writer", "x"}, {"retention.ms", "1"}};
  EXPECT_EQ(replace_settings(own, {}).value(), (Settings{{"antipode.writer", "x"}}));
}

}  // namespace
}  // namespace antipode::broker
