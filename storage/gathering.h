#pragma once

#include <algorithm>
#include <cstddef>

#include "base/loop.h"

namespace antipode::storage {

// Decides whether a round that someone waits for should first wait for more batches. A pipelining producer follows each
// answer with a request, so as many will come as were in flight before; starting at the first would split them over
// several fsyncs for ever.
class Gathering {
 public:
  // What Kafka's producers keep in flight. An fsync that this many share is cheap enough.
  static constexpr std::size_t most_batches = 5;

  // How many batches the next round should wait for, and for how long at most.
  [[nodiscard]] std::size_t wanted() const { return rounds_to_skip_ > 0 ? 0 : in_flight_; }
  [[nodiscard]] Duration patience() const { return patience_; }

  // Waits that do not pay become ever rarer.
  void note_wait(bool all_came_in_time) {
    if (all_came_in_time) {
      penalty_ -= std::min(penalty_, 1);
    } else {
      rounds_to_skip_ = penalty_ = std::min(2 * (penalty_ + 1), most_rounds_to_skip);
    }
  }

  // `in_flight` counts the round's batches and those that came during it.
  void note_round(std::size_t in_flight, Duration took) {
    in_flight_ = std::min(in_flight, most_batches);
    patience_ = std::min<Duration>(2 * took, 1ms);
    rounds_to_skip_ -= std::min(rounds_to_skip_, 1);
  }

 private:
  static constexpr int most_rounds_to_skip = 256;  // Counting the one that waited.

  std::size_t in_flight_ = 0;
  Duration patience_{};
  int penalty_ = 0;
  int rounds_to_skip_ = 0;
};

}  // namespace antipode::storage
