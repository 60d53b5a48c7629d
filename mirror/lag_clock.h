#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>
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
    if (sightings_.size() >= 64) thin_out();
    sightings_.push_back({end, asked_ms});
  }

  void advance(SourceOffset copied_to) {
    auto reached = sightings_.begin();
    for (; reached != sightings_.end() && reached->end <= copied_to; ++reached)
      caught_up_ms_ = seen_caught_up_ms_ = reached->at_ms;
    sightings_.erase(sightings_.begin(), reached);
  }

  // All that the source held at this time has been copied.
  [[nodiscard]] std::int64_t caught_up_ms() const { return caught_up_ms_; }
  // The same, but 0 until a sighting has proved it.
  [[nodiscard]] std::int64_t seen_caught_up_ms() const { return seen_caught_up_ms_; }

 private:
  struct Sighting {
    SourceOffset end;
    std::int64_t at_ms = 0;
  };

  // Drops the sighting with the closest neighbours, which keeps the rest evenly spread and errs towards more lag.
  void thin_out() {
    const auto gap = [this](std::size_t i) { return sightings_[i + 1].at_ms - sightings_[i - 1].at_ms; };
    const std::size_t least = std::ranges::min(std::views::iota(std::size_t{1}, sightings_.size() - 1), {}, gap);
    sightings_.erase(sightings_.begin() + static_cast<std::ptrdiff_t>(least));
  }

  std::int64_t caught_up_ms_;
  std::int64_t seen_caught_up_ms_ = 0;
  std::vector<Sighting> sightings_;
};

}  // namespace antipode::mirror
