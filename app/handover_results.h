#pragma once

#include <string>
#include <string_view>

#include "app/results.h"
#include "failover/report.h"

// What `promote`, `failover`, `reverse` and `drill` print.
namespace antipode::app {

[[nodiscard]] Json to_json(const std::string& flow, std::string_view command, bool dry_run,
                           const failover::Report& report);
[[nodiscard]] std::string handover_text(const Json& result);

}  // namespace antipode::app
