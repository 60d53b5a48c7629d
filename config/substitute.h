#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"

namespace antipode::config {

// Replaces each ${env:NAME} and ${file:PATH}; what they bring in is not searched again. Paths start at `folder`.
// A malformed reference is `refused`; one that cannot be resolved here and now is `retryable`.
Result<std::string> substitute(std::string_view text, const std::filesystem::path& folder);

}  // namespace antipode::config
