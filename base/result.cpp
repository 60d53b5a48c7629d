#include "base/result.h"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

namespace antipode {

std::string Error::text() const {
  return fmt::format("{}{}error: {}{}{}", where, where.empty() ? "" : ": ", what, fix.empty() ? "" : "\n  fix: ", fix);
}

void abort_on_bug(const char* claim, std::source_location at) {
  fmt::println(stderr, "{}:{}: bug in antipode: it should hold that {}", at.file_name(), at.line(), claim);
  std::abort();
}

}  // namespace antipode
