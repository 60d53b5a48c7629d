#include "integration-tests/harness/wait.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

namespace antipode::harness {

void retry(const std::function<void()>& attempt, Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (Duration pause = 10ms;; pause = std::min<Duration>(2 * pause, 200ms)) {
    try {
      attempt();
      return;
    } catch (const Failure&) {
      if (std::chrono::steady_clock::now() >= deadline) throw;
    }
    std::this_thread::sleep_for(pause);
  }
}

void wait_until(std::string_view what, const std::function<bool()>& holds, Duration limit) {
  const auto insist = [&] {
    if (!holds()) throw Failure("not so");
  };
  try {
    retry(insist, limit);
  } catch (const Failure& last) {
    throw Failure(fmt::format("waited {} ms until {}: {}", limit.count(), what, last.what()));
  }
}

}  // namespace antipode::harness
