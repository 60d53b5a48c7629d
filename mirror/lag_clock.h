#pragma once

#include <cstdint>
#include <vector>

#include "base/ids.h"

namespace antipode::mirror {

// Tells how far behind in time a partition is, from sightings of the source's end. Record timestamps cannot: they may
// be of any age. No I/O.
class LagClock {
 public:
  explicit LagClock(std::int64_t caught_up_ms) : caught_up_ms_(caught_up_ms) {}

  // `end` was asked for at `asked_ms`.
  void see(SourceOffset end, std::int64_t asked_ms) {
    if (!sightings_.empty() && sightings_.back().end >= end) sightings_.pop_back();
    // Dropping every other sighting bounds memory, and errs towards more lag.
    if (sightings_.size() >= 64)
      std::erase_if(sightings_, [keep = false](const Sighting&) mutable { return !(keep = !keep); });
    sightings_.push_back({end, asked_ms});
  }

  void advance(SourceOffset copied_to) {
    auto reached = sightings_.begin();
    for (; reached != sightings_.end() && reached->end <= copied_to; ++reached) caught_up_ms_ = reached->at_ms;
    sightings_.erase(sightings_.begin(), reached);
  }

  // All that the source held at this time has been copied.
  [[nodiscard]] std::int64_t caught_up_ms() const { return caught_up_ms_; }

 private:
  struct Sighting {
    SourceOffset end;
    std::int64_t at_ms = 0;
  };

  std::int64_t caught_up_ms_;
  std::vector<Sighting> sightings_;
};

}  // namespace antipode::mirror
