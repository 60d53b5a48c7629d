#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"

// The framing of records in message format v2, which is all that renumbering them needs.
namespace antipode::protocol {

// Timestamps wrap as Java's longs do, so any two of them have a delta.
constexpr std::int64_t wrapping_add(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}
constexpr std::int64_t wrapping_subtract(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) - static_cast<std::uint64_t>(b));
}

struct RawRecord {
  std::int64_t timestamp = -1;
  std::int64_t offset_delta = 0;
  std::string_view content;  // Key, value and headers, still encoded.
};

// Visits uncompressed records while `visit` returns true. Tells whether `records` was exactly `count` good ones.
[[nodiscard]] bool for_each_raw_record(std::string_view records, std::int32_t count, std::int64_t base_timestamp,
                                       auto visit) {
  ByteReader in(records);
  for (; count > 0; --count) {
    ByteReader record(in.bytes(static_cast<std::size_t>(in.varint())));
    record.bytes(1);  // The attributes, which are unused.
    const RawRecord raw{.timestamp = wrapping_add(base_timestamp, record.varint()),
                        .offset_delta = record.varint(),
                        .content = record.rest()};
    if (raw.content.empty() || !visit(raw)) return false;
  }
  return in.rest().empty();
}

inline constexpr const char* malformed_records = "its records are malformed";

}  // namespace antipode::protocol
