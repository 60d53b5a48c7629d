#include "storage/gathering.h"

#include <gtest/gtest.h>

namespace antipode::storage {
namespace {

TEST(Gathering, WantsAsManyBatchesAsWereInFlightUpToAProducersPipeline) {
  Gathering gathering;
  EXPECT_EQ(gathering.wanted(), 0);
  gathering.note_round(1, 100us);
  EXPECT_EQ(gathering.wanted(), 1);
  gathering.note_round(64, 100us);
  EXPECT_EQ(gathering.wanted(), 5);
}

TEST(Gathering, WaitsTwiceAsLongAsARoundTakesButNeverOverAMillisecond) {
  Gathering gathering;
  gathering.note_round(5, 100us);
  EXPECT_EQ(gathering.patience(), 200us);
  gathering.note_round(5, 10ms);
  EXPECT_EQ(gathering.patience(), 1ms);
}

// How many of 1,000 rounds wait, if one wait in `period` is in vain.
int waits_with_a_miss_every(int period, Gathering& gathering) {
  int waits = 0;
  for (int round = 0; round < 1000; ++round) {
    if (gathering.wanted() > 1) gathering.note_wait(++waits % period != 0);
    gathering.note_round(5, 100us);
  }
  return waits;
}

TEST(Gathering, HardlyWaitsWhileThatIsOftenInVainAndResumesWhenItPays) {
  Gathering gathering;
  EXPECT_LT(waits_with_a_miss_every(2, gathering), 30);
  EXPECT_GT(waits_with_a_miss_every(300, gathering), 700);
}

}  // namespace
}  // namespace antipode::storage
