#include "protocol/testing/choices.h"

#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <limits>
#include <random>
#include <sstream>

namespace antipode::protocol {

void for_all_choices(const std::function<void()>& body) {
  const auto result = rc::detail::checkTestable([&] {
    ::testing::TestPartResultArray failures;
    {
      const ::testing::ScopedFakeTestPartResultReporter catcher(&failures);
      body();
    }
    if (failures.size() > 0) RC_FAIL(::testing::PrintToString(failures.GetTestPartResult(0)));
  });
  if (result.is<rc::detail::SuccessResult>()) return;
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  ADD_FAILURE() << report.str();
}

int pick(int least, int most) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1)); }

bool one_in(int count) { return pick(1, count) == count; }

std::int64_t pick_int64() {
  using Limits = std::numeric_limits<std::int64_t>;
  if (one_in(4)) return *rc::gen::element<std::int64_t>(-1, 0, Limits::min(), Limits::max());
  return *rc::gen::arbitrary<std::int64_t>();
}

std::string pick_bytes(int max_size) {
  std::string bytes(pick(0, max_size), '\0');
  std::minstd_rand random(pick(1, 1000));
  std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
  return bytes;
}

std::string mutated(std::string bytes) {
  for (int left = pick(1, 3); left > 0; --left) {
    // A run of 0xFF or 0x7F makes lengths huge or negative.
    const std::size_t at = pick(0, static_cast<int>(bytes.size()) - 1);
    const std::size_t run = std::min<std::size_t>(one_in(2) ? pick(1, 5) : 1, bytes.size() - at);
    bytes.replace(at, run, run, static_cast<char>(one_in(2) ? pick(0, 255) : (pick(0, 1) * 0x80) + 0x7F));
  }
  return bytes;
}

}  // namespace antipode::protocol
