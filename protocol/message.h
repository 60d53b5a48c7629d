#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "base/bytes.h"

// The vocabulary in which messages describe themselves. Each struct lists its fields once, in wire order, as calls of
// `field(name, member)` or `field(name, member, rule)` in a static `describe(self, field)`; `self` is const when
// encoding. A field that a version lacks keeps its default. Nullable fields are optionals, and start as null.
namespace antipode::protocol {

// Both ends are included.
struct Versions {
  std::int16_t min = 0;
  std::int16_t max = std::numeric_limits<std::int16_t>::max();

  [[nodiscard]] constexpr bool contains(std::int16_t version) const { return min <= version && version <= max; }
  bool operator==(const Versions&) const = default;
};

constexpr Versions between(std::int16_t min, std::int16_t max) { return {.min = min, .max = max}; }
constexpr Versions since(std::int16_t min) { return {.min = min}; }
constexpr Versions until(std::int16_t max) { return {.max = max}; }

struct Api {
  std::int16_t key = 0;
  std::string_view name;
  Versions versions;              // Those that we speak.
  Versions flexible;              // Those with compact lengths and tagged fields.
  std::int16_t client_floor = 0;  // Our own client relies on what this version added; older ones are only served.
};

struct FieldRule {
  Versions versions;
  std::int32_t tag = -1;    // A tagged field is sent only if it differs from its default. List tags in rising order.
  Versions nullable;        // In other versions, a null is sent as empty.
  std::int64_t absent = 0;  // The default of a tagged 64-bit number.

  [[nodiscard]] constexpr bool tagged() const { return tag >= 0; }
};

template <class T>
concept Described = requires(T& message, int& field) { T::describe(message, field); };

// A `records` field. It is encoded as `head` then `body`, and decoded entirely into `body`; null decodes as empty.
struct RecordSet {
  std::string head;
  Slice body;
  // Bytes that follow `body` from a file. The frame counts them, and has an empty piece in their place.
  std::size_t spliced = 0;
};

}  // namespace antipode::protocol
