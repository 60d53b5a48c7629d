#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace antipode::app {

// Each order that the demo's producer writes is different.
using Orders = std::vector<std::string>;

// All that the demo's clients have seen.
struct ClientRecords {
  Orders acknowledged;
  Orders processed;                 // By the consumer, in that order.
  std::size_t before_failback = 0;  // How many of those.
  Orders on_east;                   // These three are read at the end.
  Orders on_west;
  Orders stranded;
};

struct Tally {
  std::int64_t acknowledged = 0;
  std::int64_t stranded = 0;
  std::int64_t lost = 0;        // Acknowledged, but not on both regions.
  std::int64_t duplicated = 0;  // Stored twice in one region.
  std::int64_t skipped = 0;     // In the topic that survived, but never processed.
  std::int64_t reread_at_failover = 0;
  std::int64_t reread_at_failback = 0;

  [[nodiscard]] bool right() const {
    return acknowledged > 0 && lost == 0 && duplicated == 0 && skipped == 0 && reread_at_failback == 0;
  }
};

[[nodiscard]] Tally tally(const ClientRecords& records);

}  // namespace antipode::app
