#include "app/demo_tally.h"

#include <gtest/gtest.h>

namespace antipode::app {
namespace {

// East died with "b" unmirrored; "c" was written to west, and "d" to east again.
ClientRecords round_trip() {
  return {.acknowledged = {"a", "b", "c", "d"},
          .processed = {"a", "a", "c", "d"},
          .before_failback = 3,
          .on_east = {"a", "b", "c", "d"},
          .on_west = {"a", "c", "d"},
          .stranded = {"b"}};
}

TEST(DemoTally, AcceptsStrandedRecordsAndRereadingAtTheFailover) {
  const Tally found = tally(round_trip());
  EXPECT_TRUE(found.right());
  EXPECT_EQ(found.stranded, 1);
  EXPECT_EQ(found.reread_at_failover, 1);
}

TEST(DemoTally, CountsALossThatADuplicateWouldHide) {
  ClientRecords records = round_trip();
  records.stranded = {"a"};
  const Tally found = tally(records);
  EXPECT_EQ(found.lost, 1);
  EXPECT_EQ(found.duplicated, 1);
  EXPECT_FALSE(found.right());
}

TEST(DemoTally, RejectsARecordThatNeverCameBack) {
  ClientRecords records = round_trip();
  std::erase(records.on_east, "c");
  EXPECT_FALSE(tally(records).right());
}

TEST(DemoTally, RejectsSkippingAndRereadingAtTheFailback) {
  ClientRecords records = round_trip();
  records.processed.emplace_back("c");
  EXPECT_FALSE(tally(records).right());
  records.processed.resize(3);
  EXPECT_FALSE(tally(records).right());
}

}  // namespace
}  // namespace antipode::app
