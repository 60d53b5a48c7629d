#pragma once

#include <cstddef>

namespace antipode::protocol {

struct Allocations {
  std::size_t count = 0;
  std::size_t largest = 0;
};

// What this thread has asked of `new` since the previous call.
Allocations take_allocations();

}  // namespace antipode::protocol
