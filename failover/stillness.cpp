#include "failover/stillness.h"

#include <array>

namespace antipode::failover {

using Obstacle = Stillness::Obstacle;

void Stillness::see(PartitionId id, std::optional<Log> log, Time now) {
  Watch& watch = watches_[id];
  watch.log = log;
  if (!log) return;
  if (!watch.last_end) newest_watch_ = now;
  if (watch.last_end.value_or(log->end) != log->end) watch.written_at = now;
  watch.last_end = log->end;
}

std::optional<Obstacle> Stillness::judge(const offsets::FlowState& state, PartitionId id, const Watch& watch,
                                         Time now) const {
  if (!watch.log) return Obstacle::unreachable;
  const offsets::Progress* progress = state.progress_of(id);
  const SourceOffset copied = progress != nullptr ? progress->checkpoint.source.offset : SourceOffset{};
  const offsets::Problem* problem = state.problems.get(id);
  const offsets::TopicRecord* topic = state.topics.get(id.topic);
  // Clients may have reached the target first. That is no obstacle as long as nothing is left to copy.
  if (problem != nullptr && state.remedy_for(id, *problem) == nullptr &&
      (problem->kind != offsets::Problem::Kind::foreign_data || copied < watch.log->end))
    return Obstacle::parked;
  if (copied < watch.log->end && topic != nullptr && state.paused({topic->name, id.partition})) return Obstacle::paused;
  if (watch.written_at && now - *watch.written_at < std::max<Duration>(idle_, 1ns)) return Obstacle::still_written;
  if (watch.log->stable_end < watch.log->end) return Obstacle::open_transaction;
  if (copied < watch.log->end) return Obstacle::behind;
  return std::nullopt;
}

std::map<PartitionId, Obstacle> Stillness::obstacles(const offsets::FlowState& state, Time now) const {
  std::map<PartitionId, Obstacle> found;
  for (const auto& [id, watch] : watches_) {
    if (const auto obstacle = judge(state, id, watch, now)) found[id] = *obstacle;
  }
  return found;
}

std::string_view name_of(Obstacle obstacle) {
  static constexpr std::array<std::string_view, 6> names{"failed", "still_written", "open_transaction",
                                                         "behind", "parked",        "paused"};
  return names.at(std::to_underlying(obstacle));
}

}  // namespace antipode::failover
