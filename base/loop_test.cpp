#include "base/loop.h"

#include <gmock/gmock.h>

#include <memory>
#include <vector>

#include "base/testing/virtual_loop.h"

namespace antipode {
namespace {

using ::testing::ElementsAre;
using testing::VirtualLoop;

Task<int> after(Loop& loop, Duration delay, int value) {
  co_await loop.sleep(delay);
  co_return value;
}

Task<> note_after(Loop& loop, Duration delay, int value, std::vector<int>& notes) {
  notes.push_back(co_await after(loop, delay, value));
}

Task<> note_when(Signal& signal, int value, std::vector<int>& notes) {
  co_await signal.wait_for(1h);
  notes.push_back(value);
}

Task<int> at_once(int value) { co_return value; }

Task<std::int64_t> sum_to(int count) {
  std::int64_t sum = 0;
  for (int i = 1; i <= count; ++i) sum += co_await at_once(i);
  co_return sum;
}

TEST(Loop, ResumesSleepersInOrderOfDeadline) {
  VirtualLoop loop;
  std::vector<int> notes;
  TaskGroup group(loop);
  group.spawn(note_after(loop, 2s, 2, notes));
  group.spawn(note_after(loop, 1s, 1, notes));
  loop.run(group.join());
  EXPECT_THAT(notes, ElementsAre(1, 2));
}

TEST(Loop, AwaitsManyTasksThatNeverSuspendWithoutGrowingTheStack) {
  VirtualLoop loop;
  EXPECT_EQ(loop.run(sum_to(200'000)), 20'000'100'000);
}

TEST(Signal, WakesWaitersInOrderButNotInsideNotify) {
  VirtualLoop loop;
  std::vector<int> notes;
  Signal signal(loop);
  TaskGroup group(loop);
  group.spawn(note_when(signal, 1, notes));
  group.spawn(note_when(signal, 2, notes));
  signal.notify();
  EXPECT_THAT(notes, ElementsAre());
  loop.run_for(1ms);
  EXPECT_THAT(notes, ElementsAre(1, 2));
}

TEST(TaskGroup, CancelsSleepersAndThoseAlreadyWoken) {
  VirtualLoop loop;
  std::vector<int> notes;
  Signal signal(loop);
  auto group = std::make_unique<TaskGroup>(loop);
  group->spawn(note_after(loop, 1s, 1, notes));
  group->spawn(note_when(signal, 2, notes));
  signal.notify();
  group.reset();
  loop.run_for(2h);
  EXPECT_THAT(notes, ElementsAre());
}

TEST(Within, GivesUpOnlyOnASlowTask) {
  VirtualLoop loop;
  EXPECT_EQ(loop.run(within(loop, 2s, after(loop, 1s, 7))), 7);
  EXPECT_EQ(loop.run(within(loop, 2s, after(loop, 3s, 7))), std::nullopt);
}

TEST(Backoff, DoublesToALimitAndStartsOverAfterAQuietSpell) {
  Backoff backoff;
  Time now{1h};
  EXPECT_EQ(backoff.next(now), 10ms);
  EXPECT_EQ(backoff.next(now), 20ms);
  for (int i = 0; i < 10; ++i) backoff.next(now);
  EXPECT_EQ(backoff.next(now), 1s);
  EXPECT_EQ(backoff.next(now + 1min), 10ms);
}

}  // namespace
}  // namespace antipode
