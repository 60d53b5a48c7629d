#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <vector>

#include "base/result.h"

namespace antipode::net {

// Runs a program, with no shell, and gives what it prints. Its stderr is ours. It is killed, with its children, once it
// passes either limit. An error names the program, but neither its arguments nor its output. Blocks.
Result<std::string> output_of(std::vector<std::string> command, std::chrono::milliseconds max_time,
                              std::size_t max_bytes);

}  // namespace antipode::net
