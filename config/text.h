#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace antipode::config {

// Reads no further than `max_kib`.
Result<std::string> read_bytes(const std::filesystem::path& file, std::size_t max_kib);
// The content of a UTF-8 file, without its byte-order mark.
Result<std::string> read_text(const std::filesystem::path& file, std::size_t max_kib);

[[nodiscard]] std::string_view trim(std::string_view text);

// The candidate that is the fewest edits away from `word`. There must be one.
[[nodiscard]] std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace antipode::config
