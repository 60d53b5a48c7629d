#pragma once

#include <cstdint>

#include "base/loop.h"

namespace antipode::cluster {

// Draws from the loop's generator, so that its seed replays a run.
class Dice {
 public:
  explicit Dice(Loop& loop) : loop_(loop) {}

  [[nodiscard]] std::int64_t below(std::int64_t limit) const {
    return static_cast<std::int64_t>(loop_.random() % static_cast<std::uint64_t>(limit));
  }
  [[nodiscard]] bool per_mille(std::int64_t chance) const { return below(1000) < chance; }
  [[nodiscard]] Duration up_to(Duration longest) const { return Duration(1 + below(longest.count())); }

 private:
  Loop& loop_;
};

}  // namespace antipode::cluster
