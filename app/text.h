#pragma once

#include <string>

#include "app/results.h"

// Results as people read them.
namespace antipode::app {

[[nodiscard]] std::string status_text(const Json& result);
[[nodiscard]] std::string check_text(const Json& result);
[[nodiscard]] std::string offset_text(const Json& result);
[[nodiscard]] std::string group_text(const Json& result);
[[nodiscard]] std::string checkpoint_text(const Json& result);
[[nodiscard]] std::string order_text(const Json& result);

}  // namespace antipode::app
