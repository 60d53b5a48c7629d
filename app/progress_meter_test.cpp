#include "app/progress_meter.h"

#include <gtest/gtest.h>

namespace antipode::app {
namespace {

TEST(ProgressMeter, RedrawsABarWithTheTimeLeftOnATerminal) {
  ProgressMeter meter("comparing", true);
  EXPECT_EQ(meter.finish(), "");
  EXPECT_EQ(meter.update(0, Time()), "\r\x1b[Kcomparing [..............................] 0%");
  EXPECT_EQ(meter.update(0.5, Time(10min)), "\r\x1b[Kcomparing [###############...............] 50%, 10 min left");
  EXPECT_EQ(meter.finish(), "\r\x1b[K");
}

TEST(ProgressMeter, PrintsOnlyOccasionalLinesElsewhere) {
  ProgressMeter meter("comparing", false);
  EXPECT_EQ(meter.update(0, Time()), "comparing: 0%\n");
  EXPECT_EQ(meter.update(0.125, Time(3s)), "");
  EXPECT_EQ(meter.update(0.25, Time(6s)), "comparing: 25%, 18 s left\n");
  EXPECT_EQ(meter.finish(), "");
}

}  // namespace
}  // namespace antipode::app
