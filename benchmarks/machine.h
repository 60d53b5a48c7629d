#pragma once

#include <string>

namespace antipode::benchmarks {

// The time of all cores together since boot, in the kernel's ticks.
struct MachineTicks {
  double idle = 0;
  double total = 0;
};

[[nodiscard]] MachineTicks machine_ticks();

// The processor, memory and kernel, in a line.
[[nodiscard]] std::string describe_machine();

}  // namespace antipode::benchmarks
