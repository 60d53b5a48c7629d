#pragma once

#include <cstdint>
#include <expected>
#include <source_location>
#include <string>
#include <utility>

namespace antipode {

enum class Outcome : std::uint8_t {
  refused,    // Nothing happened, and trying again will not help.
  retryable,  // Nothing happened.
  in_doubt,   // It may have happened.
};

struct Error {
  std::string what;
  std::string fix;    // The user's next step, if there is one.
  std::string where;  // Such as "antipode.toml:14:1".
  Outcome outcome = Outcome::refused;
  std::int16_t code = 0;  // Kafka's error code, if a broker gave one.

  // "where: error: what", and the fix on a line of its own.
  [[nodiscard]] std::string text() const;
};

template <class T = void>
using Result = std::expected<T, Error>;

[[nodiscard]] inline std::unexpected<Error> fail(Error error) { return std::unexpected(std::move(error)); }
[[nodiscard]] inline std::unexpected<Error> fail(std::string what, std::string fix = {}) {
  return fail(Error{.what = std::move(what), .fix = std::move(fix)});
}

[[noreturn]] void abort_on_bug(const char* claim, std::source_location at);

// Asserts, in release builds too. For our own bugs only, never for input.
inline void ensure(bool holds, const char* claim, std::source_location at = std::source_location::current()) {
  if (!holds) abort_on_bug(claim, at);
}

}  // namespace antipode
