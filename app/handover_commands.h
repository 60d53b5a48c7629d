#pragma once

#include <filesystem>

#include "app/options.h"
#include "app/results.h"
#include "cluster/cluster.h"

namespace antipode::app {

// Whether the command is `promote`, `failover` or `reverse`.
[[nodiscard]] bool changes_sides(const Options& options);
// What is wrong with how one of those was called.
Result<> check_handover_usage(const Options& options, const config::Flow& flow);

// Runs one of those or `drill`, asking first on a terminal.
Task<Result<Json>> run_handover(cluster::Environment environment, const Options& options, const config::Flow& flow,
                                const std::filesystem::path& data_dir);

}  // namespace antipode::app
