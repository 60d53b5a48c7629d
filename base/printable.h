#pragma once

#include <algorithm>
#include <string>

namespace antipode {

// Group names and brokers' messages can hold anything, and must not steer a terminal.
[[nodiscard]] inline std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, '?');
  return text;
}

}  // namespace antipode
