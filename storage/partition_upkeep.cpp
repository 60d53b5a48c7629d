#include <fmt/format.h>

#include <algorithm>

#include "storage/compactor.h"
#include "storage/encoding.h"
#include "storage/partition_log.h"

// Each public task here takes the log's turn, so only appends and reads go on beside it.
namespace antipode::storage {
namespace {

constexpr std::int64_t producer_idle_ms = to_ms(7 * 24h);

// Whether `then_ms`, which may be any record's timestamp, lies at least `span_ms` back.
bool has_passed(std::int64_t span_ms, std::int64_t then_ms, std::int64_t now_ms) { return then_ms <= now_ms - span_ms; }

void expire_passes(CompactionState& state, std::int64_t retention_ms, std::int64_t now_ms) {
  while (!state.passes.empty() && has_passed(retention_ms, state.passes.begin()->second, now_ms)) {
    state.expired_end = state.passes.extract(state.passes.begin()).key();
  }
}

void note_pass(CompactionState& state, std::int64_t end, std::int64_t retention_ms, std::int64_t now_ms) {
  if (end <= state.clean_end) return;
  state.clean_end = end;
  // Merging a pass into the next only delays expiry, and keeps the list short.
  if (state.passes.size() > 1 && !has_passed(retention_ms / 16, std::next(state.passes.rbegin())->second, now_ms)) {
    state.passes.erase(std::prev(state.passes.end()));
  }
  state.passes[end] = now_ms;
}

}  // namespace

void PartitionLog::note_unsaved() {
  if (unsaved_since_ == Time::max()) unsaved_since_ = shared_.loop.now();
}

void PartitionLog::hold(const std::string& holder, std::optional<std::int64_t> offset) {
  const std::size_t holders = state_.holds.size();
  if (offset) {
    state_.holds[holder] = *offset;
  } else {
    state_.holds.erase(holder);
  }
  note_unsaved();
  // A hold that only moved can wait: an older one keeps more.
  if (state_.holds.size() != holders) unsaved_since_ = Time::min();
}

Task<> PartitionLog::finish_upkeep() { co_await upkeep_.enter(); }

Task<Result<>> PartitionLog::checkpoint() {
  const Turnstile::Turn turn = co_await upkeep_.enter();
  co_return co_await save_checkpoint();
}

Task<Result<>> PartitionLog::save_checkpoint() {
  if (unavailable_) co_return {};
  const Time since = std::exchange(unsaved_since_, Time::max());
  if (state_.end == 0) co_return {};
  const std::int64_t bytes = state_.unsaved_bytes;
  std::vector<std::pair<std::shared_ptr<Segment>, std::int64_t>> indexes;
  indexes.reserve(state_.segments.size());
  for (const auto& segment : state_.segments) indexes.emplace_back(segment, segment->index_count);
  auto save = [disk = shared_.disk, folder = folder(), indexes = std::move(indexes), content = encode(state_),
               obsolete = obsolete_files_] {
    bool created = false;
    for (const auto& [segment, count] : indexes) {
      created |= segment->index.save(*disk, folder + '/' + segment->index_name(), count);
    }
    if (created) disk->files().sync_folder(folder);
    disk->save(fmt::format("{}/{}", folder, checkpoint_name), content);
    for (const std::string& name : obsolete) disk->remove(fmt::format("{}/{}", folder, name));
  };

  Result<> saved = co_await wait_durable(state_.end);
  if (saved)
    saved = (co_await off_loop(shared_.loop, std::move(save))).transform_error([&](Error error) {
      return report(std::move(error));
    });
  if (unavailable_) co_return {};
  if (!saved) {
    unsaved_since_ = std::min(since, shared_.loop.now());
    co_return saved;
  }
  obsolete_files_.clear();
  state_.unsaved_bytes -= bytes;
  shared_.unsaved_bytes -= bytes;
  co_return {};
}

void PartitionLog::retire(const Segments& segments) {
  for (const auto& segment : segments) segment->retired = true;
  std::erase_if(state_.segments, [](const auto& segment) { return segment->retired; });
}

Task<Result<std::int64_t>> PartitionLog::delete_before(std::int64_t offset) {
  return uncancelled(shared_.loop, *shared_.tasks, delete_records(shared_from_this(), offset));
}

Task<Result<std::int64_t>> PartitionLog::delete_records(std::shared_ptr<PartitionLog> self, std::int64_t offset) {
  const Turnstile::Turn turn = co_await self->upkeep_.enter();
  if (self->unavailable_) co_return fail(*self->unavailable_);
  if (offset < 0 || offset > self->durable_end_) {
    co_return refuse(ErrorCode::offset_out_of_range,
                     fmt::format("{}: offset {} is outside 0 to {}", self->name_, offset, self->durable_end_));
  }
  co_return (co_await self->raise_start(offset)).transform([&] { return self->start_offset(); });
}

Task<Result<>> PartitionLog::raise_start(std::int64_t offset) {
  offset = intended_start_ = std::max(offset, intended_start_);
  if (offset <= start_offset()) co_return {};
  LogStart start{.offset = offset, .first_segment = state_.start.first_segment};
  Segments deleted;
  std::vector<std::string> names{state_.start.file_name()};
  for (const auto& segment : state_.segments) {
    if (segment->end > offset) break;
    segment->sealed = true;
    start.first_segment = segment->end;
    deleted.push_back(segment);
    names.insert(names.end(), {segment->log_name(), segment->index_name()});
  }
  // The checkpoint keeps what these segments say of producers. On a full disk, freeing space matters more.
  if (!deleted.empty() && state_.unsaved_bytes > 0) std::ignore = co_await save_checkpoint();
  if (unavailable_) co_return fail(*unavailable_);

  const Result<> marked = co_await off_loop(shared_.loop, [disk = shared_.disk, folder = folder(), start] {
    disk->files().create(folder + '/' + start.file_name());
    disk->files().sync_folder(folder);
  });
  if (!marked) co_return fail(report(marked.error()));
  state_.start = start;
  note_unsaved();
  retire(deleted);
  state_.producers.forget_aborted_before(offset);
  notify();

  const Result<> removed = co_await off_loop(shared_.loop, [disk = shared_.disk, folder = folder(), names] {
    for (const std::string& name : names) disk->remove(fmt::format("{}/{}", folder, name));
  });
  if (!removed) {
    std::ignore = report(removed.error());
    obsolete_files_.insert(obsolete_files_.end(), names.begin(), names.end());
  }
  co_return {};
}

std::int64_t PartitionLog::held_from(bool honour_holds) const {
  std::int64_t first = no_limit;
  for (const auto& [holder, offset] : state_.holds) first = std::min(first, offset);
  return honour_holds ? first : no_limit;
}

std::int64_t PartitionLog::retention_start(bool honour_holds) const {
  const std::int64_t limit = std::min(durable_end_, held_from(honour_holds));
  const std::int64_t now_ms = shared_.loop.wall_ms();
  std::int64_t size = size_bytes();
  std::int64_t start = 0;
  for (const auto& segment : state_.segments) {
    size -= segment->size;
    const bool too_old = policy_.retention_ms >= 0 && has_passed(policy_.retention_ms, segment->newest_ms(), now_ms);
    const bool too_large = policy_.retention_bytes >= 0 && size >= policy_.retention_bytes;
    if (segment->end > limit || !(too_old || too_large)) break;
    start = segment->end;
  }
  return start;
}

Task<Result<>> PartitionLog::apply_retention(bool honour_holds) {
  const Turnstile::Turn turn = co_await upkeep_.enter();
  state_.producers.forget_idle_since(shared_.loop.wall_ms() - producer_idle_ms);
  if (unavailable_ || !policy_.deletes) co_return {};
  co_return co_await raise_start(retention_start(honour_holds));
}

PartitionLog::Segments PartitionLog::cleanable_segments() const {
  const std::int64_t stable = state_.producers.stable_offset(durable_end_);
  const std::int64_t lag_ms = policy_.min_compaction_lag_ms;
  Segments cleanable;
  for (const auto& segment : state_.segments) {
    const bool too_young = lag_ms > 0 && !has_passed(lag_ms, segment->newest_ms(), shared_.loop.wall_ms());
    if (!segment->sealed || segment->end > stable || too_young) break;
    cleanable.push_back(segment);
  }
  return cleanable;
}

bool PartitionLog::is_dirty_enough(const Segments& cleanable) const {
  double total = 0;
  double dirty = 0;
  for (const auto& segment : cleanable) {
    total += static_cast<double>(segment->size);
    if (segment->end <= state_.compaction.clean_end) continue;
    if (has_passed(policy_.max_compaction_lag_ms, segment->created_ms, shared_.loop.wall_ms())) return true;
    dirty += static_cast<double>(segment->size);
  }
  return dirty > 0 && dirty >= total * policy_.min_cleanable_dirty_ratio;
}

Task<Result<>> PartitionLog::compact(bool honour_holds) {
  const Turnstile::Turn turn = co_await upkeep_.enter();
  if (unavailable_ || !policy_.compacts) co_return {};
  // Segments must not be merged across a start that may be on the disk.
  if (const Result<> settled = co_await raise_start(intended_start_); !settled) co_return settled;
  if (state_.segments.empty()) co_return {};
  if (is_old(*state_.segments.back())) state_.segments.back()->sealed = true;
  CompactionState& progress = state_.compaction;
  expire_passes(progress, policy_.delete_retention_ms, shared_.loop.wall_ms());
  const Segments cleanable = cleanable_segments();
  if (cleanable.empty()) co_return {};
  const std::int64_t end = cleanable.back()->end;
  const std::int64_t expire_before = std::min({progress.expired_end, held_from(honour_holds), end});
  if (!is_dirty_enough(cleanable) && progress.first_tombstone >= expire_before) co_return {};

  // Records before the start are past caring, and their aborted transactions are forgotten.
  const auto compactor =
      std::make_shared<Compactor>(Compactor::Plan{.disk = shared_.disk,
                                                  .folder = folder(),
                                                  .aborted = state_.producers.aborted(0, end),
                                                  .dirty_from = std::max(progress.clean_end, start_offset()),
                                                  .expire_before = expire_before,
                                                  .memory = shared_.options.compaction_memory});
  const auto mapped =
      co_await off_loop(shared_.loop, [compactor, cleanable] { return compactor->map_keys(cleanable); });
  if (!mapped) co_return fail(shared_.disk->closing ? mapped.error() : report(mapped.error()));

  for (auto next = cleanable.begin(); next != cleanable.end() && (*next)->base < *mapped;) {
    Segments group{*next++};
    for (std::int64_t size = group[0]->size; next != cleanable.end() && (*next)->base < *mapped; ++next) {
      size += (*next)->size;
      if (size > policy_.segment_bytes) break;
      group.push_back(*next);
    }
    const Result<> rewritten = co_await rewrite(compactor, std::move(group), expire_before);
    if (!rewritten || unavailable_) co_return rewritten;
  }
  // Tombstones beyond a pass that stopped short of the last one are still there.
  progress.first_tombstone = std::min(compactor->first_tombstone(), end < progress.clean_end ? end : no_limit);
  note_pass(progress, std::min(*mapped, end), policy_.delete_retention_ms, shared_.loop.wall_ms());
  co_return co_await save_checkpoint();
}

Task<Result<>> PartitionLog::rewrite(std::shared_ptr<Compactor> compactor, Segments group, std::int64_t expire_before) {
  const auto output = co_await off_loop(shared_.loop, [compactor, group] { return compactor->rewrite(group); });
  if (!output) co_return fail(shared_.disk->closing ? output.error() : report(output.error()));
  state_.segments.insert(std::ranges::find(state_.segments, group.front()), *output);
  retire(group);
  state_.producers.forget_aborted_before(std::min(expire_before, (*output)->end));
  for (const auto& segment : group) {
    obsolete_files_.insert(obsolete_files_.end(), {segment->log_name(), segment->index_name()});
  }
  co_return co_await save_checkpoint();
}

}  // namespace antipode::storage
