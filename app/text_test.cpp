#include "app/text.h"

#include <gmock/gmock.h>

namespace antipode::app {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

config::Flow flow() { return {.name = "dr", .source = {.name = "east"}, .target = {.name = "west"}}; }

std::string text_of(const mirror::FlowStatus& status, bool details = false) {
  return status_text({{"flows", Json::array({to_json(flow(), status, details, details)})}});
}

TEST(Text, StatusGivesLagAndAlignedTablesOnRequest) {
  const mirror::FlowStatus status{.lag_records = 250,
                                  .lag_seconds = 41,
                                  .records_per_second = 100,
                                  .catch_up_seconds = 2.5,
                                  .topics = {{.name = "orders"}, {.name = "stock", .phase = "paused"}},
                                  .partitions = {{.at = {"orders", 3}, .state = "copying", .source_position = 1200}}};
  const std::string summary =
      "dr: east -> west, healthy; 2 topics, 1 paused\n"
      "  lag 250 records, 41.0 s; copying 100 records/s; caught up in 2.5 s\n";
  EXPECT_EQ(text_of(status), summary);
  EXPECT_EQ(text_of(status, true), summary +
                                       "\n  PARTITION  STATE    POSITION  END      LAG      LAG (s)  PROBLEM"
                                       "\n  orders[3]  copying  1200      unknown  unknown  unknown\n");
}

TEST(Text, StatusCountsTheTopicsThatHaveMovedOrGoTheOtherWay) {
  const mirror::FlowStatus status{.topics = {{.phase = "failed_over"},
                                             {.phase = "promoted", .backward = true},
                                             {.phase = "mirroring", .backward = true}}};
  EXPECT_THAT(text_of(status), HasSubstr("3 topics, 1 failed over to west, 1 promoted to east, 1 reversed"));
}

TEST(Text, StatusShowsTheFirstProblemsWithTheirFixesAndCountsTheRest) {
  mirror::FlowStatus status{.healthy = false};
  for (std::int32_t partition = 0; partition < 12; ++partition) {
    status.partitions.push_back({.at = {"a", partition}, .state = "parked", .problem = {{"cause", "why", "how"}}});
  }
  const std::string text = text_of(status);
  EXPECT_THAT(text, HasSubstr("NOT HEALTHY"));
  EXPECT_THAT(text, HasSubstr("lag unknown"));
  EXPECT_THAT(text, HasSubstr("a[9] parked, cause: why\n    fix: how\n  and 2 more partitions"));
}

TEST(Text, AGroupsNameCannotSteerTheTerminalOrBreakTheJson) {
  const mirror::FlowStatus status{
      .groups = {{.name = "g\x1b[2J\xff", .missed = {{.at = {"a", 0}, .range = {{10}, {40}}}}}}};
  EXPECT_THAT(text_of(status, true), HasSubstr("g?[2J"));
  EXPECT_THAT(text_of(status, true), HasSubstr("misses a[0] 10-39"));
  EXPECT_TRUE(Json::accept(dump(to_json(flow(), status, true, true))));
}

TEST(Text, CheckListsEachTopicWithItsRule) {
  const mirror::CheckReport report{.topics = {{"a", true, "east.a", "named"}, {"b", false, "east.b", "excluded"}}};
  const std::string text = check_text({{"ok", true}, {"flows", Json::array({to_json(flow(), report)})}});
  EXPECT_THAT(text, HasSubstr("  a      east.a  named\n  b      -       excluded\n\nNo problems found.\n"));
  EXPECT_THAT(text, Not(HasSubstr("GROUP")));
}

TEST(Text, ATranslationSaysWhetherItIsExact) {
  EXPECT_EQ(offset_text(to_json(mirror::Translated{{"a", 3}, 1187, true})), "a[3] 1187 (exact)\n");
  EXPECT_EQ(offset_text(to_json(mirror::Translated{{"a", 3}, 1187, false})), "a[3] 1187 (not exact)\n");
  const mirror::GroupTranslation group{.positions = {{.source = {{5}}, .target = {{"a", 3}, 6, false}}}};
  EXPECT_EQ(group_text(to_json("g", group, false)),
            "g: not committed\n\n  PARTITION  FROM  TO  EXACT\n  a[3]       5     6   no\n");
}

TEST(Text, AnOrderSaysSoIfNoDaemonHasObeyedIt) {
  Json result{{"flow", "dr"},       {"topic", "a"},   {"partition", 1},
              {"action", "paused"}, {"obeyed", true}, {"unparked", Json::array()}};
  EXPECT_EQ(order_text(result), "dr a[1]: paused\n");
  result["obeyed"] = false;
  EXPECT_THAT(order_text(result), HasSubstr("no daemon is running"));
}

}  // namespace
}  // namespace antipode::app
