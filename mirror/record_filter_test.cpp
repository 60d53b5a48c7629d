#include "mirror/record_filter.h"

#include <gmock/gmock.h>

#include "protocol/selection.h"

namespace antipode::mirror {
namespace {

using testing::ElementsAre;

config::Flow only(const std::string& matches) {
  config::Flow flow;
  flow.only = {.header = "region", .matches = *config::NameRule::parse(matches)};
  return flow;
}

std::string in_region(const std::string& region) {
  std::string headers = "\x02\x0cregion";
  append_varint(headers, std::ssize(region));
  return headers + region;
}

// One batch, from offset 10.
protocol::Committed from_regions(const std::vector<std::string>& regions) {
  protocol::BatchBuilder builder(protocol::Codec::lz4);
  for (const std::string& region : regions) builder.add({.headers = in_region(region)});
  return {.batches = {builder.finish()},
          .spans = {{.span = {{10}, std::ssize(regions)}}},
          .next = {10 + std::ssize(regions)}};
}

std::vector<std::int64_t> offsets_in(const Result<protocol::Committed>& kept) {
  std::vector<std::int64_t> found;
  EXPECT_TRUE(
      protocol::for_each_record(kept.value(), [&](const protocol::Record& one) { found.push_back(one.offset); }));
  return found;
}

TEST(RecordFilter, MatchesTheWholeValueAndKeepsRecordsWithoutTheHeaderHome) {
  EXPECT_TRUE(may_leave(only("eu"), {.headers = in_region("eu")}));
  EXPECT_FALSE(may_leave(only("eu"), {.headers = in_region("europe")}));
  EXPECT_FALSE(may_leave(only("eu|us"), {.headers = in_region("europe")}));
  EXPECT_TRUE(may_leave(only(".*"), {.headers = in_region("")}));
  EXPECT_FALSE(may_leave(only(".*"), {}));
  EXPECT_TRUE(may_leave(config::Flow(), {}));
}

TEST(RecordFilter, LeavesOutWhatStaysHomeAndWhatHasCrossed) {
  const protocol::Committed records = from_regions({"eu", "us", "eu", "eu", "us"});
  const std::vector<offsets::Run> crossed{{.source = {11}, .count = 2}};
  EXPECT_THAT(offsets_in(keep_wanted(only("eu"), nullptr, records)), ElementsAre(10, 12, 13));
  EXPECT_THAT(offsets_in(keep_wanted(config::Flow(), &crossed, records)), ElementsAre(10, 13, 14));
  EXPECT_THAT(offsets_in(keep_wanted(only("eu"), &crossed, records)), ElementsAre(10, 13));
  EXPECT_EQ(keep_wanted(only("asia"), nullptr, records).value().next, records.next);
}

TEST(RecordFilter, UnpacksNothingUnlessItMustAndThenLetsNothingUnreadableOut) {
  protocol::Committed unreadable = from_regions({"eu", "eu"});
  unreadable.batches.front().payload = Slice("not lz4");
  const std::vector<offsets::Run> beside{{.source = {8}, .count = 2}, {.source = {12}, .count = 1}};
  EXPECT_EQ(keep_wanted(config::Flow(), &beside, unreadable).value().batches.size(), 1);
  EXPECT_FALSE(keep_wanted(only("eu"), nullptr, unreadable));
}

}  // namespace
}  // namespace antipode::mirror
