#include "offsets/offset_map.h"

#include <algorithm>
#include <limits>

#include "base/bytes.h"
#include "base/result.h"

namespace antipode::offsets {

std::string pack(std::span<const Run> runs) {
  std::string packed;
  Run last;
  for (const Run& run : runs) {
    append_unsigned_varint(packed, run.source - (last.source + last.count));
    append_unsigned_varint(packed, run.target - (last.target + last.count));
    append_unsigned_varint(packed, run.count);
    last = run;
  }
  return packed;
}

std::optional<std::vector<Run>> unpack(std::string_view packed) {
  ByteReader reader(packed);
  const auto read_after = [&](std::int64_t base) {
    const std::uint64_t step = reader.unsigned_varint();
    if (std::cmp_greater(step, std::numeric_limits<std::int64_t>::max() - base)) reader.reject();
    return reader.ok() ? static_cast<std::int64_t>(step) : 0;
  };
  std::vector<Run> runs;
  for (Run run; !reader.rest().empty(); runs.push_back(run)) {
    run.source = run.source + run.count + read_after(run.source.value + run.count);
    run.target = run.target + run.count + read_after(run.target.value + run.count);
    run.count = read_after(std::max(run.source.value, run.target.value));
    if (run.count == 0) return std::nullopt;
  }
  return runs;
}

void OffsetMap::add(Run run) {
  ensure(run.count > 0, "a run has records");
  if (!tail_.empty()) {
    Run& last = tail_.back();
    const std::int64_t source_gap = run.source - (last.source + last.count);
    const std::int64_t target_gap = run.target - (last.target + last.count);
    ensure(source_gap >= 0 && target_gap >= 0, "mapped offsets rise");
    if (source_gap == 0 && target_gap == 0) {
      last.count += run.count;
      return;
    }
  }
  if (tail_.size() >= runs_per_chunk) {
    changes_.push_back({tail_.front().target, pack(tail_)});
    restore(changes_.back());
    tail_.clear();
  }
  tail_.push_back(run);
}

void OffsetMap::cut(SourceOffset source, TargetOffset target) {
  while (!empty()) {
    if (tail_.empty()) {
      restore_tail(chunks_.back().packed);
      changes_.push_back({chunks_.back().first, std::nullopt});
      chunks_.pop_back();
    }
    Run& last = tail_.back();
    last.count = std::min({last.count, source - last.source, target - last.target});
    if (last.count > 0) return;
    tail_.pop_back();
  }
}

std::optional<SourceOffset> OffsetMap::drop_below(TargetOffset log_start) {
  std::optional<SourceOffset> after;
  auto chunk = chunks_.begin();
  for (; chunk != chunks_.end() && chunk->last.target + chunk->last.count <= log_start; ++chunk) {
    after = chunk->last.source + chunk->last.count;
    changes_.push_back({chunk->first, std::nullopt});
  }
  chunks_.erase(chunks_.begin(), chunk);
  return after;
}

bool OffsetMap::restore(const Change& chunk) {
  auto place = std::ranges::lower_bound(chunks_, chunk.first, {}, &Chunk::first);
  if (place != chunks_.end() && place->first == chunk.first) place = chunks_.erase(place);
  if (!chunk.packed) return true;
  const auto runs = unpack(*chunk.packed);
  if (!runs || runs->empty()) return false;
  chunks_.insert(place, {.first = chunk.first, .last = runs->back(), .packed = *chunk.packed});
  return true;
}

bool OffsetMap::restore_tail(std::string_view packed) {
  auto runs = unpack(packed);
  if (runs) tail_ = std::move(*runs);
  return runs.has_value();
}

std::vector<Run> OffsetMap::runs(SourceOffset from, std::size_t limit) const {
  const auto ends_before = [&](const Run& run) { return run.source + run.count <= from; };
  std::vector<Run> found;
  auto chunk = std::ranges::partition_point(chunks_, ends_before, &Chunk::last);
  const auto take = [&](const std::vector<Run>& some) {
    found.insert(found.end(), std::ranges::partition_point(some, ends_before), some.end());
  };
  for (; chunk != chunks_.end() && found.size() < limit; ++chunk) take(*unpack(chunk->packed));
  if (chunk == chunks_.end()) take(tail_);
  found.resize(std::min(found.size(), limit));
  return found;
}

template <class From, class To>
std::optional<To> OffsetMap::find(From offset, From Run::* from, To Run::* to) const {
  const auto ends_before = [&](const Run& run) { return run.*from + run.count <= offset; };
  const auto chunk = std::ranges::partition_point(chunks_, ends_before, &Chunk::last);
  const std::vector<Run> runs = chunk == chunks_.end() ? tail_ : *unpack(chunk->packed);
  const auto run = std::ranges::partition_point(runs, ends_before);
  if (run == runs.end()) return std::nullopt;
  return (*run).*to + (std::max(offset, (*run).*from) - (*run).*from);
}

std::optional<TargetOffset> OffsetMap::first_from(SourceOffset offset) const {
  return find(offset, &Run::source, &Run::target);
}

std::optional<SourceOffset> OffsetMap::first_from(TargetOffset offset) const {
  return find(offset, &Run::target, &Run::source);
}

}  // namespace antipode::offsets
