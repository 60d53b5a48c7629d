#include "failover/spark_offsets.h"

#include <rapidcheck.h>

#include "failover/testing/crossings.h"

namespace antipode::failover {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

std::string moved(std::string_view text, const Crossing& crossing = eastern()) {
  const auto result = move_spark_offsets(parse_spark_offsets(text).value(), crossing);
  return result ? format_spark_offsets(result->offsets) : error_of(result);
}

SparkOffsets any_offsets() {
  SparkOffsets offsets;
  for (int count = *rc::gen::inRange(0, 20); count > 0; --count) {
    const TopicPartition at{*rc::gen::element<std::string>("a", "a.b", "Z_9-"), *rc::gen::inRange(0, 120)};
    offsets[at] = *rc::gen::inRange<std::int64_t>(spark_earliest, 500);
  }
  return offsets;
}

TEST(SparkOffsets, MovesEachPositionAndRenamesItsTopic) {
  EXPECT_EQ(moved(R"({"orders":{"10":7,"2":500},"a":{"0":0}})"),
            R"({"east.a":{"0":1000},"east.orders":{"2":1500,"10":1007}})");
  EXPECT_EQ(moved("{}"), "{}");
}

TEST(SparkOffsets, LetsEarliestAndLatestPassUnderTheNewName) {
  EXPECT_EQ(moved(R"({"orders":{"0":-2,"1":-1}})"), R"({"east.orders":{"0":-2,"1":-1}})");
}

TEST(SparkOffsets, RefusesATopicWithNoCounterpart) {
  EXPECT_THAT(moved(R"({"orders":{"0":1},"audit":{"0":-2}})"), HasSubstr("audit is not mirrored"));
}

TEST(SparkOffsets, RefusesToMergeTwoTopics) {
  Crossing merging = eastern();
  merging.rename = [](const std::string&) { return "all"; };
  EXPECT_THAT(moved(R"({"a":{"0":1},"b":{"1":2}})", merging), HasSubstr("'a' and 'b' would both become 'all'"));
}

TEST(SparkOffsets, SaysWhichPositionsAreNotExact) {
  const auto moves = move_spark_offsets({{{"orders", 0}, 50}, {{"orders", 1}, 51}}, eastern(50)).value().moves;
  EXPECT_TRUE(moves.at(0).to.exact);
  EXPECT_FALSE(moves.at(1).to.exact);
  EXPECT_EQ(moves.at(1).from_offset, 51);
  EXPECT_EQ(moves.at(1).to.offset, 1050);
}

TEST(SparkOffsets, ReadsAFileAsEditorsSaveIt) {
  EXPECT_EQ(parse_spark_offsets("\xEF\xBB\xBF{\r\n  \"orders\": {\r\n\t\"0\": 9223372036854775807 }\r\n}\r\n").value(),
            (SparkOffsets{{{"orders", 0}, INT64_MAX}}));
}

TEST(SparkOffsets, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "it is empty"},
      {"\xFF\xFE{\0}\0"s, "UTF-16"},
      {"{}\0junk"s, "binary"},
      {"[1]", "it is a list"},
      {R"("earliest")", R"(the text "earliest")"},
      {R"({"a":{"0":5)", "stops being JSON at byte 12"},
      {R"({"a":{"0":5}} {})", "stops being JSON"},
      {R"({"a":[0,1]})", "'a' has a list in place of its partitions"},
      {R"({"logOffset":3})", "'logOffset' has 3"},
      {R"({"a b\u001b":{}})", "'a b?' is not a topic's name"},
      {R"({"a":{"x":1}})", R"("x" in place of a partition)"},
      {R"({"a":{"-1":1}})", R"("-1" in place of a partition)"},
      {R"({"a":{"2147483648":1}})", "in place of a partition"},
      {R"({"a":{"0":-3}})", "a[0] has -3"},
      {R"({"a":{"0":1.5}})", "a[0] has 1.5"},
      {R"({"a":{"0":"5"}})", R"(a[0] has the text "5")"},
      {R"({"a":{"0":null}})", "a[0] has null"},
      {R"({"a":{"0":{}}})", "a[0] has an object"},
      {R"({"a":{"0":9223372036854775808}})", "a[0] has 9223372036854775808"},
      {R"({"a":{"0":1,"00":2}})", "a[0] appears twice"},
      {R"({"a":{"0":1},"a":{"1":2}})", "'a' appears twice"},
      {std::string(1'000'000, '['), "it is a list"}};
  for (const auto& [text, words] : cases) EXPECT_THAT(error_of(parse_spark_offsets(text)), HasSubstr(words));
}

TEST(SparkOffsets, ComeBackUnchangedFromARoundTrip) {
  EXPECT_TRUE(rc::check([] {
    const SparkOffsets offsets = any_offsets();
    RC_ASSERT(parse_spark_offsets(moved(moved(format_spark_offsets(offsets)), homeward())).value() == offsets);
  }));
}

TEST(SparkOffsets, NeverReadsACutOffFileAsAWholeOne) {
  EXPECT_TRUE(rc::check([] {
    const std::string text = format_spark_offsets(any_offsets());
    RC_ASSERT(!parse_spark_offsets(text.substr(0, *rc::gen::inRange(0UZ, text.size()))).has_value());
  }));
}

}  // namespace
}  // namespace antipode::failover
