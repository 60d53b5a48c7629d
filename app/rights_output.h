#pragma once

#include <optional>
#include <string>

#include "app/results.h"
#include "mirror/rights.h"

// How `check` shows a flow's rights.
namespace antipode::app {

// Null if they were not tested.
[[nodiscard]] Json rights_json(const std::optional<mirror::RightsReport>& rights);
// `flow` has the above as "rights", and the names of its "source" and "target".
[[nodiscard]] std::string rights_text(const Json& flow);

}  // namespace antipode::app
