#include "mirror/copier.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "cluster/logs.h"
#include "mirror/notices.h"
#include "mirror/record_filter.h"

namespace antipode::mirror {

using offsets::Problem;
using offsets::Remedy;

Copier::Copier(Flow& flow, cluster::Lease& lease, const MirroredTopics& topics, Survey& survey)
    : flow_(flow),
      topics_(topics),
      survey_(survey),
      start_wanted_(flow.loop()),
      source_(flow.make_source(*this)),
      sink_(flow.make_sink(lease, *this)),
      tasks_(flow.loop()) {
  tasks_.spawn(find_starts());
}

void Copier::reconcile() {
  for (auto entry = partitions_.begin(); entry != partitions_.end();) {
    const auto topic = topics_.find(entry->first.topic);
    const bool stays = topic != topics_.end() && topic->second.target_id == entry->second.target_id &&
                       flow_.state().running(topic->first);
    if (!stays) close(entry->second);
    entry = stays ? std::next(entry) : partitions_.erase(entry);
  }
  for (const auto& [topic_id, topic] : topics_) {
    if (!flow_.state().running(topic_id)) continue;
    for (PartitionId id{topic_id}; id.partition < topic.partitions; ++id.partition) {
      const auto [entry, added] = partitions_.try_emplace(id, Partition{.id = id, .target_id = topic.target_id});
      if (const Problem* problem = added ? flow_.state().problems.get(id) : nullptr) entry->second.parked = *problem;
      reconcile(entry->second);
    }
  }
}

void Copier::reconcile(Partition& partition) {
  const MirroredTopic& topic = topic_of(partition);
  correct_journal(partition);
  if (partition.stage == Stage::opening || partition.stage == Stage::open)
    sink_->set_limits(partition.id, topic.limits);
  if (partition.stage == Stage::open) {
    reconcile_open(partition);
  } else if (partition.parked) {
    reconcile_parked(partition);
  } else if (topic.blocked) {
    park(partition, *topic.blocked);
  } else if (const auto loss = partition.stage == Stage::closed ? deleted_unread(partition) : std::nullopt) {
    park(partition, *loss);
  } else if (partition.stage == Stage::closed && !topic.source_gone) {
    open(partition, {});
  }
}

// A late write of an earlier worker can make the journal disagree with us about what is parked. While a write of our
// own is on its way, this merely repeats it.
void Copier::correct_journal(const Partition& partition) {
  if (!flow_.state().topics.contains(partition.id.topic)) return;
  const Problem* stored = flow_.state().problems.get(partition.id);
  if (partition.parked && (stored == nullptr || stored->id != partition.parked->id)) {
    flow_.journal().writer().append({offsets::Problems::put(partition.id, *partition.parked)});
  } else if (partition.stage == Stage::open && stored != nullptr) {
    flow_.journal().writer().append({offsets::Problems::remove(partition.id)});
  }
}

void Copier::reconcile_parked(Partition& partition) {
  const MirroredTopic& topic = topic_of(partition);
  const Problem problem = *partition.parked;
  const Remedy* remedy = flow_.state().remedy_for(partition.id, problem);
  const bool fits_now = problem.size > 0 && std::cmp_less_equal(problem.size, topic.limits.max_batch_bytes);
  if (topic.blocked && (!problem.whole_topic || problem.kind != topic.blocked->kind)) {
    park(partition, *topic.blocked);
  } else if (topic.blocked || (problem.certain && remedy != nullptr && *remedy == Remedy::retry)) {
    if (remedy != nullptr && *remedy == Remedy::retry) flow_.journal().writer().append(remedy_removals(partition.id));
  } else if (remedy != nullptr || problem.whole_topic || fits_now) {
    overcome(partition, problem, remedy != nullptr ? *remedy : Remedy::retry);
  } else if (problem.cause() == "source_expired" && flow_.config().on_expired == config::OnExpired::skip) {
    overcome(partition, problem, Remedy::accept);
  }
}

void Copier::reconcile_open(Partition& partition) {
  const MirroredTopic& topic = topic_of(partition);
  const std::optional<Problem> problem =
      topic.blocked ? topic.blocked : partition.upcoming.or_else([&] { return deleted_unread(partition); });
  // A sink opens a partition only after reading the journal past its own fence, so this phase is never too old.
  const bool paused = flow_.state().paused({topic.name, partition.id.partition}) || !flow_.state().running(topic.id);
  set_reading(partition, !problem && !paused && !topic.source_gone && !finishing_);
  // What was read may by now be the only copy.
  if (problem && sink_->drained(partition.id)) park(partition, *problem);
}

void Copier::open(Partition& partition, cluster::Opening opening) {
  if (finishing_) return;
  const SourceOffset* start = flow_.state().starts.get(partition.id);
  const bool started = flow_.state().progress_of(partition.id) != nullptr;
  partition.opening = std::move(opening);
  partition.opening.adopt = topic_of(partition).continues;
  if (start != nullptr) {
    partition.opening.start = *start;
    partition.opening.also.push_back(offsets::Starts::remove(partition.id));
  }
  if (start != nullptr || (started && partition.opening.remedy != Remedy::restart)) {
    open_sink(partition);
  } else {
    partition.stage = Stage::finding_start;
    start_wanted_.notify();
  }
}

void Copier::open_sink(Partition& partition) {
  partition.stage = Stage::opening;
  partition.start_trouble.reset();
  sink_->open(partition.id, topic_of(partition).target(partition.id.partition), std::move(partition.opening));
  sink_->set_limits(partition.id, topic_of(partition).limits);
}

Task<> Copier::find_starts() {
  for (Backoff backoff;;) {
    std::vector<cluster::Place> places;
    for (const auto& [id, partition] : partitions_) {
      if (partition.stage == Stage::finding_start) places.push_back(topic_of(partition).source(id.partition));
    }
    if (places.empty()) {
      co_await start_wanted_.wait();
      continue;
    }
    const auto starts = co_await list_offsets(flow_.source(), places, cluster::OffsetQuery::start());
    for (std::size_t i = 0; i < places.size(); ++i) {
      const auto found = partitions_.find(places[i].id);
      if (found == partitions_.end() || found->second.stage != Stage::finding_start) continue;
      if (starts[i]) {
        found->second.opening.start = {*starts[i]};
        open_sink(found->second);
      } else {
        found->second.start_trouble = starts[i].error();
      }
    }
    if (std::ranges::all_of(starts, &Result<std::int64_t>::has_value)) continue;
    co_await backoff.wait(flow_.loop());
    co_await flow_.source().refresh();
  }
}

void Copier::set_reading(Partition& partition, bool reading) {
  if (std::exchange(partition.reading, reading) == reading) return;
  if (reading) {
    source_->start(topic_of(partition).source(partition.id.partition), partition.next);
    source_->hold(partition.id, !sink_->has_room(partition.id));
  } else {
    source_->stop(partition.id);
  }
}

void Copier::close(Partition& partition) {
  set_reading(partition, false);
  sink_->close(partition.id);
  partition.stage = Stage::closed;
  partition.upcoming.reset();
  partition.start_trouble.reset();
}

offsets::Entries Copier::remedy_removals(PartitionId id) const {
  offsets::Entries entries;
  for (const auto& [key, remedy] : flow_.state().remedies.under(id)) entries.push_back(offsets::Remedies::remove(key));
  return entries;
}

void Copier::park(Partition& partition, Problem problem) {
  close(partition);
  if (problem.cause() == "source_expired" && flow_.config().on_expired == config::OnExpired::skip) {
    overcome(partition, std::move(problem), Remedy::accept);
    return;
  }
  const MirroredTopic& topic = topic_of(partition);
  // The size is kept only if it is the cause, so that a higher limit can clear it.
  if (std::cmp_less_equal(problem.size, topic.limits.max_batch_bytes)) problem.size = 0;
  problem.id = flow_.loop().random();
  const TopicPartition at{topic.name, partition.id.partition};
  const offsets::Notice notice = notice_of(problem, flow_.config().name, at);
  log::error("{} {}: {}; partition parked\n  fix: {}", flow_.config().name, at, notice.message, notice.fix);

  offsets::Entries entries = remedy_removals(partition.id);
  entries.push_back(offsets::Problems::put(partition.id, problem));
  flow_.journal().writer().append(std::move(entries));
  partition.parked = std::move(problem);
}

// The journal keeps the problem and its remedy until the new tenure replaces them, so a crash loses neither.
void Copier::overcome(Partition& partition, Problem problem, Remedy remedy) {
  offsets::Entries also = remedy_removals(partition.id);
  also.push_back(offsets::Problems::remove(partition.id));
  const offsets::Progress* progress = flow_.state().progress_of(partition.id);
  if (problem.kind == Problem::Kind::target_lost && remedy == Remedy::accept && progress != nullptr) {
    problem.from = progress->translate(problem.target_offset).offset;
    problem.to = progress->checkpoint.source.offset;
  }
  if (remedy != Remedy::retry) {
    log::warning("{} {}: going on although {}", flow_.config().name, topic_of(partition).source(partition.id.partition),
                 problem.message);
    flow_.state().record(partition.id, flow_.loop().wall_ms(), incident_of(problem), also);
  }
  partition.parked.reset();
  open(partition, {.overcome = std::move(problem), .remedy = remedy, .also = std::move(also)});
}

// The cleaner removes a tombstone `delete.retention.ms` after it was written, at the earliest. If we have been behind
// for longer, the mirror may hold a value whose deletion we never saw.
std::optional<Problem> Copier::hidden_tombstone(const Partition& partition, const protocol::Committed& records) {
  if (!records.first_hole) return std::nullopt;
  const std::optional<std::int64_t> life_ms = topic_of(partition).tombstone_life_ms;
  const offsets::Progress& progress = *flow_.state().progress_of(partition.id);
  const bool holds_data = !progress.map.empty() || !sink_->drained(partition.id);
  if (!life_ms || !holds_data || *records.first_hole < progress.checkpoint.holes_accepted_until) return std::nullopt;
  const std::int64_t behind_ms =
      flow_.loop().wall_ms() - std::max(progress.checkpoint.first_opened_ms, survey_.caught_up_ms(partition.id));
  if (behind_ms <= *life_ms) return std::nullopt;
  const offsets::SourceEnd* known = flow_.state().ends.get(partition.id);
  return Problem{.kind = Problem::Kind::hidden_tombstone,
                 .message = fmt::format("compaction removed source offset {} while the mirror was {} ms behind, and "
                                        "tombstones are kept for {} ms, so a deletion may have been missed",
                                        *records.first_hole, behind_ms, *life_ms),
                 .from = *records.first_hole,
                 .to = std::max(records.next, known != nullptr ? known->end : records.next)};
}

std::optional<Problem> Copier::deleted_unread(const Partition& partition) const {
  if (!topic_of(partition).source_gone) return std::nullopt;
  const offsets::SourceEnd* known = flow_.state().ends.get(partition.id);
  const offsets::Progress* progress = flow_.state().progress_of(partition.id);
  if (known == nullptr || progress == nullptr) return std::nullopt;
  const SourceOffset from = progress->checkpoint.source.offset;
  if (from >= known->end) return std::nullopt;
  return Problem{
      .kind = Problem::Kind::source_expired,
      .message = fmt::format("the source topic was deleted before offsets {}-{} were copied", from, known->end + -1),
      .from = from,
      .to = known->end};
}

void Copier::on_records(PartitionId id, protocol::Committed records) {
  Partition& partition = partitions_.at(id);
  if (auto problem = hidden_tombstone(partition, records)) {
    on_source_problem(id, std::move(*problem));
    return;
  }
  const SourceOffset end = records.next;
  const std::int32_t epoch = records.last_epoch;
  auto wanted = keep_wanted(flow_.config(), flow_.state().crossings.get(id), std::move(records));
  if (!wanted) {
    on_source_problem(id, {.kind = Problem::Kind::source_corrupt,
                           .message = fmt::format("source offsets {}-{} cannot be filtered: {}", partition.next.offset,
                                                  end + -1, wanted.error().what),
                           .from = partition.next.offset,
                           .to = end});
    return;
  }
  partition.next = {end, epoch};
  sink_->append(id, std::move(*wanted));
  source_->hold(id, !sink_->has_room(id));
}

void Copier::on_source_problem(PartitionId id, Problem problem) {
  Partition& partition = partitions_.at(id);
  partition.upcoming = std::move(problem);
  reconcile_open(partition);
}

void Copier::on_opened(PartitionId id, offsets::SourcePosition from) {
  Partition& partition = partitions_.at(id);
  partition.stage = Stage::open;
  partition.next = from;
  reconcile_open(partition);
}

void Copier::on_interrupted(PartitionId id) {
  Partition& partition = partitions_.at(id);
  set_reading(partition, false);
  partition.stage = Stage::opening;
  partition.upcoming.reset();  // Reading meets it again, from wherever the sink resumes.
}

void Copier::on_progress(PartitionId id) {
  Partition& partition = partitions_.at(id);
  if (partition.reading) {
    source_->hold(id, !sink_->has_room(id));
  } else {
    reconcile_open(partition);
  }
}

void Copier::on_sink_problem(PartitionId id, Problem problem) { park(partitions_.at(id), std::move(problem)); }

std::optional<offsets::Notice> Copier::trouble(PartitionId id) const {
  if (const auto error = sink_->trouble(id)) return notice_of(*error, Side::target);
  if (const auto error = source_->trouble(id)) return notice_of(*error, Side::source);
  const auto found = partitions_.find(id);
  if (found == partitions_.end() || !found->second.start_trouble) return std::nullopt;
  return notice_of(*found->second.start_trouble, Side::source);
}

Task<> Copier::finish(Duration limit) {
  finishing_ = true;
  reconcile();
  const auto busy = [this](const Partition& partition) {
    return partition.stage == Stage::open && !sink_->drained(partition.id);
  };
  const Time deadline = flow_.loop().now() + limit;
  while (flow_.loop().now() < deadline && std::ranges::any_of(std::views::values(partitions_), busy)) {
    co_await flow_.loop().sleep(10ms);
  }
  for (auto& [id, partition] : partitions_) close(partition);
}

}  // namespace antipode::mirror
