#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"

namespace antipode {

// A password, key or token. It prints as "(secret)" and converts to nothing, so only `reveal` gives its value.
class Secret {
 public:
  using Read = std::function<Result<std::string>()>;

  Secret() = default;
  explicit Secret(std::string value) : read_([value = std::move(value)] { return value; }) {}
  // One that may be replaced while we run. `read` is called at each use, from any thread.
  explicit Secret(Read read) : read_(std::move(read)) {}

  // The present value, which may take reading a small file. An error names the file, never the value.
  [[nodiscard]] Result<std::string> reveal() const { return read_ ? read_() : std::string{}; }

  friend std::string_view format_as(const Secret& /*secret*/) { return "(secret)"; }

 private:
  Read read_;
};

}  // namespace antipode
