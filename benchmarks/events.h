#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string>

namespace antipode::benchmarks {

// An endless series of a shop's order events in JSON. A seed gives the same series on every machine.
class EventSeries {
 public:
  explicit EventSeries(std::uint64_t seed) : random_(seed) {}

  // An event of exactly `bytes`, which must be at least 100.
  [[nodiscard]] std::string next(std::size_t bytes);

 private:
  [[nodiscard]] std::string member(int position);

  std::mt19937_64 random_;
  std::int64_t time_ms_ = 1'700'000'000'000;
};

}  // namespace antipode::benchmarks
