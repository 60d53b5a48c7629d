#include "mirror/position_history.h"

#include <algorithm>
#include <ranges>

namespace antipode::mirror {
namespace {

using offsets::Fallback;
using offsets::SourcePositions;

constexpr std::size_t sightings_kept = 16;

bool differs_where_running(const offsets::FlowState& state, const SourcePositions& latest,
                           const SourcePositions& known) {
  return std::ranges::any_of(latest, [&](const SourcePositions::value_type& position) {
    const auto found = known.find(position.first);
    return state.running(position.first.topic) && (found == known.end() || found->second != position.second);
  });
}

}  // namespace

Fallback fallback_of(const offsets::FlowState& state, const std::string& group) {
  if (const Fallback* fallback = state.fallbacks.get(group)) return *fallback;
  const offsets::GroupRecord* record = state.groups.get(group);
  return {record != nullptr && record->gone_since_ms == 0 ? record->positions : SourcePositions{}};
}

void PositionHistory::see(const offsets::FlowState& state, const Groups& latest, std::int64_t read_ms) {
  std::erase_if(waiting_, [&](const auto& group) { return !latest.contains(group.first); });
  for (const auto& [group, positions] : latest) {
    if (const auto known = waiting_.find(group); known != waiting_.end()) {
      if (known->second.back().positions == positions) continue;
    } else if (const Fallback now = fallback_of(state, group);
               now.proved && !differs_where_running(state, positions, now.positions)) {
      continue;
    }
    std::vector<Sighting>& sightings = waiting_[group];
    // Under a long lag the oldest, which is the next to arrive, always stays.
    if (sightings.size() >= sightings_kept) sightings = std::ranges::to<std::vector>(std::views::stride(sightings, 2));
    sightings.push_back({positions, read_ms});
  }
}

std::optional<SourcePositions> PositionHistory::take_arrived(const std::string& group, std::int64_t arrived_ms) {
  const auto known = waiting_.find(group);
  if (known == waiting_.end()) return std::nullopt;
  std::vector<Sighting>& sightings = known->second;
  const auto later = std::ranges::find_if(sightings, [&](const Sighting& one) { return one.read_ms > arrived_ms; });
  if (later == sightings.begin()) return std::nullopt;
  SourcePositions arrived = std::move(std::prev(later)->positions);
  sightings.erase(sightings.begin(), later);
  if (sightings.empty()) waiting_.erase(known);
  return arrived;
}

offsets::Entries PositionHistory::settle(const offsets::FlowState& state, const Groups& latest,
                                         std::int64_t arrived_ms) {
  offsets::Entries entries;
  for (const auto& [group, fallback] : state.fallbacks) {
    if (!latest.contains(group)) entries.push_back(offsets::Fallbacks::remove(group));
  }
  for (const auto& [group, positions] : latest) {
    const Fallback* stored = state.fallbacks.get(group);
    if (stored == nullptr && !waiting_.contains(group)) continue;
    const Fallback before = fallback_of(state, group);
    const auto arrived = take_arrived(group, arrived_ms);
    Fallback now{.proved = arrived || before.proved};
    for (const auto& [id, position] : positions) {
      // What a topic's cut has left behind will never arrive.
      const bool moves = arrived && arrived->contains(id) && state.running(id.topic);
      const SourcePositions& known = moves ? *arrived : before.positions;
      const auto found = known.find(id);
      now.proved = now.proved && found != known.end();
      now.positions[id] = found == known.end() || position.offset < found->second.offset ? position : found->second;
    }
    if (now.proved && now.positions == positions) {
      if (stored != nullptr) entries.push_back(offsets::Fallbacks::remove(group));
    } else if (stored == nullptr || *stored != now) {
      entries.push_back(offsets::Fallbacks::put(group, now));
    }
  }
  return entries;
}

}  // namespace antipode::mirror
