#pragma once

#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/result.h"

namespace antipode::config {

// Parses comma-separated HOST:PORT entries, as Kafka's clients take them. Empty entries are skipped.
Result<std::vector<Address>> parse_addresses(std::string_view text);

}  // namespace antipode::config
