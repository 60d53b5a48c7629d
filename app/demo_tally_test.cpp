#include "app/demo_tally.h"

#include <gtest/gtest.h>

namespace antipode::app {
namespace {

Holdings source() { return {.records = {{{0, 0}, "a"}, {{0, 1}, "b"}}, .group = {1}}; }
Tally against(const Holdings& target) { return tally({"a", "b"}, source(), target); }

TEST(DemoTally, AcceptsAnExactCopy) { EXPECT_TRUE(against(source()).exact()); }

TEST(DemoTally, CountsALossThatARepeatWouldHide) {
  const Tally found = against({.records = {{{0, 0}, "a"}, {{0, 1}, "a"}}, .group = {1}});
  EXPECT_EQ(found.mirrored, 2);
  EXPECT_EQ(found.lost, 1);
  EXPECT_EQ(found.repeated, 1);
  EXPECT_FALSE(found.exact());
}

TEST(DemoTally, RejectsShiftedOffsets) {
  EXPECT_FALSE(against({.records = {{{0, 0}, "a"}, {{0, 2}, "b"}}, .group = {1}}).exact());
}

TEST(DemoTally, RejectsAGroupThatStandsElsewhere) {
  EXPECT_FALSE(against({.records = source().records, .group = {0}}).exact());
}

}  // namespace
}  // namespace antipode::app
