#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "base/result.h"
#include "config/config.h"
#include "mirror/check.h"
#include "mirror/status.h"
#include "mirror/translate.h"

// The JSON that commands print, which is a contract. Text output is made from it.
namespace antipode::app {

using Json = nlohmann::ordered_json;

// Names come from clusters and need not be UTF-8.
[[nodiscard]] std::string dump(const Json& json, int indent = -1);

[[nodiscard]] Json to_json(const offsets::Notice& notice);
[[nodiscard]] offsets::Notice to_notice(const Json& json);
[[nodiscard]] Json to_json(const config::Flow& flow, const mirror::FlowStatus& status, bool partitions, bool groups);
[[nodiscard]] Json to_json(const config::Flow& flow, const mirror::CheckReport& report);
[[nodiscard]] Json to_json(const mirror::Translated& translated);
[[nodiscard]] Json to_json(const std::string& group, const mirror::GroupTranslation& translation, bool committed);

}  // namespace antipode::app
