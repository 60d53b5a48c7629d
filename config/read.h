#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "config/config.h"
#include "config/setting.h"

// The readers of a file's tables. Each throws Invalid.
namespace antipode::config {

// By the name that flows use, which for local logs is "local".
using Clusters = std::map<std::string, Cluster>;

Cluster read_cluster(const Setting& table);
// These three give null for `false`.
std::shared_ptr<const Tls> read_client_tls(const Setting& setting);
std::shared_ptr<const Tls> read_server_tls(const Setting& setting);
std::shared_ptr<const Sasl> read_sasl(const Setting& table);
Local read_local(const Setting& table);
Flow read_flow(const Setting& table, const Clusters& clusters);
std::map<std::string, std::string> read_topic_config(const Setting& table, const std::vector<NameRule>& excluded);
std::map<std::string, std::string> read_topic_defaults(const Setting& table);

// A table of settings under Kafka's dotted names, with values as Kafka spells them.
using CheckProperty = std::function<void(const Setting& setting, const std::string& key, const std::string& value)>;
std::map<std::string, std::string> read_properties(const Setting& table, const CheckProperty& check);

}  // namespace antipode::config
