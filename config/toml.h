#pragma once

// toml++'s parser is compiled once, in toml.cpp.
#define TOML_HEADER_ONLY 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_MAX_NESTED_VALUES 16
#include <toml++/toml.h>

#include <filesystem>
#include <string>

#include "base/result.h"

namespace antipode::config {

Result<toml::table> parse_toml(const std::filesystem::path& file);

// Such as "antipode.toml:14:1".
[[nodiscard]] std::string location(const toml::source_region& region);

}  // namespace antipode::config
