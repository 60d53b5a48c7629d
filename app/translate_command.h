#pragma once

#include <filesystem>

#include "app/options.h"
#include "cluster/cluster.h"
#include "net/runtime.h"

namespace antipode::app {

// Translates an offset, a group or Spark's files, and prints the result.
Task<Exit> run_translate(net::Runtime& runtime, cluster::Environment environment, const Options& options,
                         const config::Flow& flow, const std::filesystem::path& data_dir);

}  // namespace antipode::app
