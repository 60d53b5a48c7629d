#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/result.h"

namespace antipode::config {

// Parses comma-separated HOST:PORT entries, as Kafka's clients take them. Empty entries are skipped.
// An entry may start with Kafka's name for the security in force, as in SASL_SSL://.
Result<std::vector<Address>> parse_addresses(std::string_view text, bool tls = false, bool sasl = false);

enum class Reach : std::uint8_t { loopback, one_address, every_address };

// Judges by how `host` is written, with no look-up.
[[nodiscard]] Reach reach_of(const std::string& host);

}  // namespace antipode::config
