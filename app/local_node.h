#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "app/results.h"
#include "broker/node.h"
#include "config/config.h"

namespace antipode::app {

// Opens the logs in `data_dir`, whose lock the caller holds, and serves them.
Task<Result<std::unique_ptr<broker::Node>>> start_node(net::Runtime& runtime, config::Local local,
                                                       std::filesystem::path data_dir,
                                                       std::function<void(const storage::Store&)> before_cleaning);

// For `status` and `check`: whether a daemon serves the logs in `data_dir`, and what it holds.
Task<Json> describe_node(net::Runtime& runtime, config::Local local, std::filesystem::path data_dir);

}  // namespace antipode::app
