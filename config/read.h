#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/config.h"
#include "config/setting.h"

// The readers of a file's tables. Each throws Invalid.
namespace antipode::config {

// By the name that flows use, which for local logs is "local".
using Clusters = std::map<std::string, Cluster>;

Cluster read_cluster(const Setting& table);
Local read_local(const Setting& table);
Flow read_flow(const Setting& table, const Clusters& clusters);
std::map<std::string, std::string> read_topic_config(const Setting& table, const std::vector<NameRule>& excluded);
std::map<std::string, std::string> read_topic_defaults(const Setting& table);

}  // namespace antipode::config
