#pragma once

#include <cstdint>
#include <functional>
#include <string>

// Random choices for property tests. Only choices.cpp includes rapidcheck, which is slow to compile.
namespace antipode::protocol {

// Runs `body` for many sets of choices. If one of its GoogleTest assertions fails, that is reported for the simplest.
void for_all_choices(const std::function<void()>& body);

// Both ends are included.
int pick(int least, int most);
bool one_in(int count);
// Favours the extremes.
std::int64_t pick_int64();
std::string pick_bytes(int max_size);
// `bytes`, which is not empty, with a few of them overwritten.
std::string mutated(std::string bytes);

}  // namespace antipode::protocol
