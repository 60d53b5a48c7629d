#pragma once

#include <cstdint>
#include <string>

#include "integration-tests/harness/record.h"

namespace antipode::harness {

inline constexpr std::int64_t hour_ms = 3'600'000;
inline constexpr std::int64_t day_ms = 24 * hour_ms;

struct Shape {
  int partitions = 1;             // Records are dealt to this many in turn.
  std::size_t value_bytes = 0;    // Values are padded to this size, with text that compresses well.
  std::int64_t timestamp_ms = 0;  // 0 means the time of sending.
};

// Records whose keys and values no other call in this process gives. Any thread may call it.
[[nodiscard]] Records distinct_records(int count, const Shape& shape = {});

// For each partition: null, empty and binary keys, values and headers in every combination, out of time order.
[[nodiscard]] Records awkward_records(int partitions);

[[nodiscard]] Records operator+(Records first, const Records& second);

}  // namespace antipode::harness
