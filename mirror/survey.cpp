#include "mirror/survey.h"

#include <algorithm>
#include <set>

#include "cluster/logs.h"
#include "mirror/translate.h"

namespace antipode::mirror {

Duration Survey::period() const { return 1s + rest(); }

Survey::Watch& Survey::watch_of(PartitionId id) {
  if (const auto known = watches_.find(id); known != watches_.end()) return known->second;
  const offsets::SourceEnd* stored = flow_.state().ends.get(id);
  std::int64_t caught_up_ms = flow_.loop().wall_ms();
  if (stored != nullptr) caught_up_ms = stored->behind_since_ms != 0 ? stored->behind_since_ms : report_.surveyed_ms;
  // Its worker may have died before the first survey.
  if (const auto* progress = flow_.state().progress_of(id);
      progress != nullptr && (stored == nullptr || caught_up_ms == 0)) {
    caught_up_ms = progress->checkpoint.first_opened_ms;
  }
  return watches_.emplace(id, Watch{LagClock(caught_up_ms)}).first->second;
}

std::int64_t Survey::arrived_ms() {
  const offsets::FlowState& state = flow_.state();
  std::int64_t arrived_ms = flow_.loop().wall_ms();
  for (const auto& [topic_id, topic] : topics_) {
    if (topic.source_gone || !state.running(topic_id)) continue;
    for (PartitionId id{topic_id}; id.partition < topic.partitions; ++id.partition) {
      if (state.problems.contains(id) || state.paused({topic.name, id.partition})) continue;
      LagClock& clock = watch_of(id).clock;
      if (const offsets::Progress* progress = state.progress_of(id)) clock.advance(progress->checkpoint.source.offset);
      arrived_ms = std::min(arrived_ms, clock.seen_caught_up_ms());
    }
  }
  return arrived_ms;
}

Task<> Survey::survey_source() {
  while (flow_.loop().now() < rested_at_) co_await turn_.wait_until(rested_at_);
  rested_at_ = Time::max();
  co_await note_ends();
  rested_at_ = flow_.loop().now() + rest();
  turn_.notify();
}

Task<> Survey::note_ends() {
  std::vector<cluster::Place> places;
  for (const auto& [id, topic] : topics_) {
    if (!flow_.state().running(id)) continue;
    for (std::int32_t partition = 0; partition < topic.partitions; ++partition)
      places.push_back(topic.source(partition));
  }
  const std::int64_t asked_ms = flow_.loop().wall_ms();
  const auto ends = co_await list_offsets(flow_.source(), places, cluster::OffsetQuery::end());

  const offsets::FlowState& state = flow_.state();
  offsets::Entries entries;
  std::set<PartitionId> surveyed;

  for (std::size_t i = 0; i < places.size(); ++i) {
    const PartitionId id = places[i].id;
    if (!ends[i] || !state.topics.contains(id.topic)) continue;
    surveyed.insert(id);
    Watch& watch = watch_of(id);
    const offsets::SourceEnd* stored = state.ends.get(id);
    offsets::SourceEnd end{.end = {*ends[i]}};
    watch.clock.see(end.end, asked_ms);
    if (const offsets::Progress* progress = state.progress_of(id)) {
      const SourceOffset position = progress->checkpoint.source.offset;
      watch.clock.advance(position);
      tally_.copied += std::max<std::int64_t>(0, position - watch.copied_to.value_or(position));
      if (stored != nullptr && watch.copied_to) tally_.written += std::max<std::int64_t>(0, end.end - stored->end);
      watch.copied_to = position;
    }
    if (watch.clock.caught_up_ms() != asked_ms) end.behind_since_ms = watch.clock.caught_up_ms();
    if (stored == nullptr || *stored != end) entries.push_back(offsets::Ends::put(id, end));
  }
  for (const auto& [id, end] : state.ends) {
    if (end.behind_since_ms != 0 || surveyed.contains(id) || !state.running(id.topic)) continue;
    entries.push_back(offsets::Ends::put(id, {.end = end.end, .behind_since_ms = caught_up_ms(id)}));
  }
  if (!co_await flow_.journal().commit(std::move(entries))) co_return;
  // While the source is silent, this stays the time of its last known ends.
  if (!surveyed.empty() || places.empty()) report_.surveyed_ms = asked_ms;
  note_rates(asked_ms);
}

void Survey::note_rates(std::int64_t now_ms) {
  const std::int64_t elapsed_ms = now_ms - tally_.since_ms;
  if (elapsed_ms >= 0 && elapsed_ms < 900) return;
  report_.records_per_second = tally_.copied * 1000 / std::max<std::int64_t>(1, elapsed_ms);
  report_.source_records_per_second = tally_.written * 1000 / std::max<std::int64_t>(1, elapsed_ms);
  tally_ = {.since_ms = now_ms};
}

Task<> Survey::survey_target() {
  std::vector<PartitionId> partitions;
  for (const auto& [id, topic] : topics_) {
    for (std::int32_t partition = 0; partition < topic.partitions; ++partition) partitions.push_back({id, partition});
  }
  return learn_log_starts(flow_, std::move(partitions));
}

}  // namespace antipode::mirror
