#include "app/demo_tally.h"

#include <algorithm>
#include <span>
#include <unordered_set>

namespace antipode::app {
namespace {

using Seen = std::unordered_set<std::string_view>;

// Gives how many had been seen before.
std::int64_t see(Seen& seen, std::span<const std::string> orders) {
  std::int64_t repeats = 0;
  for (const std::string& order : orders) repeats += seen.insert(order).second ? 0 : 1;
  return repeats;
}

}  // namespace

Tally tally(const ClientRecords& records) {
  Tally found{.acknowledged = std::ssize(records.acknowledged), .stranded = std::ssize(records.stranded)};
  Seen east;
  Seen west;
  for (const Orders* topic : {&records.on_west, &records.stranded}) found.duplicated += see(west, *topic);
  found.duplicated += see(east, records.on_east);
  found.lost = std::ranges::count_if(
      records.acknowledged, [&](const std::string& order) { return !east.contains(order) || !west.contains(order); });

  Seen processed;
  found.reread_at_failover = see(processed, std::span(records.processed).first(records.before_failback));
  found.reread_at_failback = see(processed, std::span(records.processed).subspan(records.before_failback));
  found.skipped =
      std::ranges::count_if(records.on_west, [&](const std::string& order) { return !processed.contains(order); });
  return found;
}

}  // namespace antipode::app
