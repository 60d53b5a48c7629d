#pragma once

#include <filesystem>
#include <string>

#include "app/options.h"
#include "app/results.h"
#include "cluster/cluster.h"

namespace antipode::app {

// Shows its progress on stderr.
Task<Result<Json>> run_verify(cluster::Environment environment, const Options& options, const config::Flow& flow,
                              const std::filesystem::path& data_dir);

[[nodiscard]] std::string verify_text(const Json& result);

}  // namespace antipode::app
