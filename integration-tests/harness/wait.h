#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string_view>

namespace antipode::harness {

using namespace std::chrono_literals;
using Duration = std::chrono::milliseconds;

// What every part of the harness throws.
struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Several times what anything should take, so that a busy machine does not fail a test.
inline constexpr Duration patience = 30s;

// Polls until `holds`. A Failure thrown by it counts as "not yet". Throws at the deadline, naming `what`.
void wait_until(std::string_view what, const std::function<bool()>& holds, Duration limit = patience);

// Repeats `attempt` until it throws no Failure. Throws the last one at the deadline.
void retry(const std::function<void()>& attempt, Duration limit = patience);

}  // namespace antipode::harness
