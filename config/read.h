#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/config.h"
#include "config/setting.h"

// The readers of a file's tables. Each throws Invalid.
namespace antipode::config {

using Clusters = std::map<std::string, Cluster>;

Cluster read_cluster(const Setting& table);
Flow read_flow(const Setting& table, const Clusters& clusters);
std::map<std::string, std::string> read_topic_config(const Setting& table, const std::vector<NameRule>& excluded);

}  // namespace antipode::config
