#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>

#include "base/result.h"

namespace antipode::storage {

// A topic's settings under Kafka's key names. Keys that storage does not act on are kept as they are.
using Settings = std::map<std::string, std::string, std::less<>>;

// The settings that storage acts on, with Kafka's defaults.
struct Policy {
  bool deletes = true;    // cleanup.policy
  bool compacts = false;  // cleanup.policy
  std::int64_t segment_bytes = std::int64_t{1} << 30U;
  std::int64_t segment_ms = 604'800'000;
  std::int64_t retention_ms = 604'800'000;  // -1 is no limit.
  std::int64_t retention_bytes = -1;
  std::int64_t delete_retention_ms = 86'400'000;
  std::int64_t min_compaction_lag_ms = 0;
  std::int64_t max_compaction_lag_ms = std::numeric_limits<std::int64_t>::max();
  double min_cleanable_dirty_ratio = 0.5;
};

// `policy` overridden by `settings`, or INVALID_CONFIG.
Result<Policy> parse_policy(const Settings& settings, Policy policy = {});

}  // namespace antipode::storage
