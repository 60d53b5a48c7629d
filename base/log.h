#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string_view>
#include <utility>

// Logs to stderr. Only log.cpp includes spdlog, which is slow to compile.
namespace antipode::log {

enum class Level : std::uint8_t { info, warning, error, off };

void set_level(Level least);
void write(Level level, std::string_view message);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}
template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace antipode::log
