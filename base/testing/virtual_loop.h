#pragma once

#include <random>

#include "base/loop.h"
#include "base/result.h"

namespace antipode::testing {

// A loop whose clock jumps to the next deadline, so that tests never sleep and a seed replays a run.
class VirtualLoop final : public Loop {
 public:
  explicit VirtualLoop(std::uint64_t seed = 1) : random_(seed) {}

  [[nodiscard]] Time now() const override { return now_; }
  [[nodiscard]] std::int64_t wall_ms() const override { return 1'800'000'000'000 + to_ms(now_.time_since_epoch()); }
  std::uint64_t random() override { return random_(); }
  Task<> offload(std::function<void()> work) override {
    work();
    co_return;
  }
  Task<> offload_parallel(std::function<void()> work) override {
    co_await sleep(1us * (random() % 50));
    work();
    co_await sleep(1us * (random() % 50));
  }

  void run_for(Duration span) { run(pass(span)); }

 private:
  Task<> pass(Duration span) { co_await sleep(span); }
  void poll(Time deadline) override {
    ensure(deadline != Time::max(), "something can still happen");
    now_ = std::max(now_, deadline);
  }

  Time now_{1h};
  std::mt19937_64 random_;
};

}  // namespace antipode::testing
