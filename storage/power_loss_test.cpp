#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "storage/testing/workload.h"

namespace antipode::storage {
namespace {

using Loss = MemoryFileSystem::Loss;

constexpr int workload_steps = 120;
#ifdef __OPTIMIZE__
constexpr int most_seeds = 100;
#else
constexpr int most_seeds = 1;  // Under the sanitizers a seed takes 50 times as long.
#endif

// Runs a seed's workload until the disk stops.
void work(Rig& rig, Workload& workload, int steps = workload_steps) {
  if (!rig.store && !rig.open()) return;
  for (int step = 0; step < steps && !rig.disk->stopped(); ++step) workload.step();
}

// Calls `trial` with a new store for each write, sync and change of a name that the seeds' workloads make.
void for_every_disk_step(int seeds, const std::function<void(Rig&, Workload&, std::int64_t)>& trial) {
  for (int seed = 1; seed <= std::min(seeds, most_seeds); ++seed) {
    Rig whole(seed);
    Workload undisturbed(whole, seed);
    work(whole, undisturbed);
    ASSERT_EQ(undisturbed.failures(), 0);
    ASSERT_GT(whole.disk->steps(), 100);
    for (std::int64_t step = 0; step <= whole.disk->steps() && !::testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(fmt::format("seed {}, disk step {}", seed, step));
      Rig rig(seed);
      Workload workload(rig, seed);
      trial(rig, workload, step);
    }
  }
}

void recover(Rig& rig, Workload& workload, Loss loss) {
  ASSERT_NO_FATAL_FAILURE(rig.lose_power(loss));
  workload.note_recovery();
}

TEST(PowerLoss, AtAnyStepLosesNothingPromised) {
  for (const Loss loss : {Loss::drop, Loss::keep, Loss::garble}) {
    for_every_disk_step(3, [&](Rig& rig, Workload& workload, std::int64_t step) {
      rig.disk->stop_at(step);
      work(rig, workload);
      ASSERT_NO_FATAL_FAILURE(recover(rig, workload, loss));
      work(rig, workload, 15);
      recover(rig, workload, loss);
    });
  }
}

TEST(PowerLoss, AfterAKillAtAnyStepLosesNothingThatTheRestartShowed) {
  for_every_disk_step(3, [](Rig& rig, Workload& workload, std::int64_t step) {
    rig.disk->stop_at(step);
    work(rig, workload);
    rig.disk->stop_at(std::int64_t{1} << 62U);
    ASSERT_NO_FATAL_FAILURE(rig.restart());
    ASSERT_NO_FATAL_FAILURE(workload.note_recovery());
    recover(rig, workload, step % 2 == 0 ? Loss::drop : Loss::garble);
  });
}

TEST(PowerLoss, DuringRecoveryLosesNothingPromised) {
  for_every_disk_step(2, [](Rig& rig, Workload& workload, std::int64_t step) {
    rig.disk->stop_at(step);
    work(rig, workload);
    rig.store.reset();
    rig.disk = rig.disk->after_power_loss(Loss::garble, step);
    rig.disk->stop_at(step % 16);
    std::ignore = rig.open();
    recover(rig, workload, Loss::garble);
  });
}

TEST(PowerLoss, AfterAFailureAtAnyStepLosesNothingPromised) {
  for_every_disk_step(3, [](Rig& rig, Workload& workload, std::int64_t step) {
    rig.disk->fail_steps(step, step + 1 + (step % 3));
    work(rig, workload);
    rig.loop.run_for(200s);  // The journal is retired meanwhile.
    rig.disk->fail_steps(0, 0);
    recover(rig, workload, step % 2 == 0 ? Loss::drop : Loss::garble);
  });
}

TEST(Store, AgreesWithANaiveModelThroughRestarts) {
  for (int seed = 1; seed <= 30 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Rig rig(seed);
    Workload workload(rig, seed);
    for (int round = 0; round < 8; ++round) {
      work(rig, workload);
      if (round % 2 == 0) workload.verify();
      if (round % 4 == 1) {
        ASSERT_TRUE(rig.loop.run(rig.store->close()));
      }
      ASSERT_NO_FATAL_FAILURE(recover(rig, workload, Loss::garble));
    }
    EXPECT_EQ(workload.failures(), 0);
  }
}

}  // namespace
}  // namespace antipode::storage
