#pragma once

#include <string>
#include <utility>

#include "base/result.h"
#include "protocol/error_code.h"

namespace antipode::storage {

using protocol::ErrorCode;

[[nodiscard]] inline std::unexpected<Error> refuse(ErrorCode code, std::string what, std::string fix = {}) {
  return fail(Error{.what = std::move(what), .fix = std::move(fix), .code = std::to_underlying(code)});
}

// Thrown by blocking code, where nearly every step can fail. `attempt` turns it into a Result, so it never reaches the
// loop.
struct DiskFailure {
  Error error;
};

[[noreturn]] inline void throw_disk_error(std::string path, std::string what) {
  throw DiskFailure{{.what = std::move(what),
                     .fix = "free some space or check the disk; writing resumes by itself",
                     .where = std::move(path),
                     .outcome = Outcome::retryable,
                     .code = std::to_underlying(ErrorCode::kafka_storage_error)}};
}

[[noreturn]] inline void throw_damage(std::string path, std::string what,
                                      std::string fix = "restore the partition's folder, or delete the topic") {
  throw DiskFailure{{.what = std::move(what),
                     .fix = std::move(fix),
                     .where = std::move(path),
                     .code = std::to_underlying(ErrorCode::kafka_storage_error)}};
}

template <class Work>
auto attempt(Work&& work) -> Result<decltype(work())> {
  try {
    if constexpr (std::is_void_v<decltype(work())>) {
      std::forward<Work>(work)();
      return {};
    } else {
      return std::forward<Work>(work)();
    }
  } catch (const DiskFailure& failure) {
    return fail(failure.error);
  }
}

}  // namespace antipode::storage
