#pragma once

#include <string_view>

namespace antipode::benchmarks {

// Prints a line of progress on stderr, with the time since the first.
void progress(std::string_view line);

// Lets an interrupted run unwind, so that it leaves no gigabytes of logs behind. A second signal ends it at once.
void catch_interrupts();
void throw_if_interrupted();

}  // namespace antipode::benchmarks
