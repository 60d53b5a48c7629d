#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// OpenSSL's primitives, on strings of bytes.
namespace antipode::net {

enum class Hash : std::uint8_t { sha256, sha512 };

[[nodiscard]] std::string digest(Hash hash, std::string_view bytes);
[[nodiscard]] std::string hmac(Hash hash, std::string_view key, std::string_view bytes);
// Takes milliseconds, by design.
[[nodiscard]] std::string pbkdf2(Hash hash, std::string_view password, std::string_view salt, int iterations);
[[nodiscard]] std::string random_bytes(std::size_t count);
// The time taken does not tell where they differ.
[[nodiscard]] bool equal_secrets(std::string_view one, std::string_view other);

[[nodiscard]] std::string to_base64(std::string_view bytes);
// Takes the URL alphabet too, with or without padding.
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text);

}  // namespace antipode::net
