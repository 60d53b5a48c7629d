#include "offsets/progress.h"

#include <algorithm>
#include <iterator>
#include <limits>

namespace antipode::offsets {
namespace {

auto anchor_of(const std::vector<Anchor>& anchors, std::int64_t sequence) {
  return std::prev(std::ranges::upper_bound(anchors, sequence, {}, &Anchor::sequence));
}

}  // namespace

void Progress::land(std::int64_t count, TargetOffset target) {
  std::vector<Anchor>& anchors = checkpoint.anchors;
  const std::int64_t end = checkpoint.landed + count;
  for (auto anchor = anchor_of(anchors, checkpoint.landed); checkpoint.landed < end; ++anchor) {
    const auto next = std::next(anchor);
    const Run run{.source = anchor->source.offset + (checkpoint.landed - anchor->sequence),
                  .target = target,
                  .count = (next == anchors.end() ? end : std::min(end, next->sequence)) - checkpoint.landed};
    map.add(run);
    target = target + run.count;
    checkpoint.landed += run.count;
    checkpoint.source = {run.source + run.count, anchor->source.epoch};
  }
  checkpoint.target_end = target;
  anchors.erase(anchors.begin(), anchor_of(anchors, end));
}

SourceOffset Progress::source_of(std::int64_t sequence) const {
  const auto anchor = anchor_of(checkpoint.anchors, sequence);
  return anchor->source.offset + (sequence - anchor->sequence);
}

void Progress::begin(TenureRank rank, Producer producer) {
  if (started()) superseded.insert(tenure);
  tenure = rank;
  checkpoint.producer = producer;
  checkpoint.landed = 0;
  checkpoint.target_end = rank.marker + 1;
  checkpoint.anchors = {{.sequence = 0, .source = checkpoint.source}};
}

void Progress::retain_from(TargetOffset start) {
  log_start = start;
  if (const auto after = map.drop_below(log_start)) checkpoint.exact_from = std::max(checkpoint.exact_from, *after);
}

void Progress::save(PartitionId id, Entries& out) {
  ++checkpoint.revision;
  for (const auto& [first, packed] : map.take_changes()) {
    out.push_back(packed ? Chunks::put({id, first}, *packed) : Chunks::remove({id, first}));
  }
  Checkpoint stored = checkpoint;
  stored.anchors.resize(std::min(stored.anchors.size(), max_saved_anchors));
  stored.map_tail = map.packed_tail();
  out.push_back(Checkpoints::put({id, tenure}, stored));
  for (const TenureRank& rank : std::exchange(superseded, {})) out.push_back(Checkpoints::remove({id, rank}));
}

void Progress::discard(PartitionId id, Entries& out) {
  map.drop_below({std::numeric_limits<std::int64_t>::max()});
  for (const auto& change : map.take_changes()) out.push_back(Chunks::remove({id, change.first}));
  superseded.insert(tenure);
  for (const TenureRank& rank : std::exchange(superseded, {})) out.push_back(Checkpoints::remove({id, rank}));
}

bool Progress::restore(TenureRank rank, Checkpoint stored) {
  if (stored.anchors.empty() || stored.anchors.front().sequence > stored.landed) return false;
  if (rank != tenure && started()) superseded.insert(std::min(rank, tenure));
  if (rank < tenure || (rank == tenure && stored.revision <= checkpoint.revision)) return true;
  // `retain_from` may have run while this checkpoint was on its way.
  if (rank == tenure) stored.exact_from = std::max(stored.exact_from, checkpoint.exact_from);
  tenure = rank;
  checkpoint = std::move(stored);
  return map.restore_tail(std::exchange(checkpoint.map_tail, {}));
}

Translation<TargetOffset> Progress::translate(SourceOffset next) const {
  const bool copied = next <= checkpoint.source.offset;
  const TargetOffset found = copied ? map.first_from(next).value_or(checkpoint.target_end) : checkpoint.target_end;
  const TargetOffset retained = std::max(found, log_start);
  return {retained, copied && next >= checkpoint.exact_from && retained == found};
}

Translation<SourceOffset> Progress::translate(TargetOffset next) const {
  if (next > checkpoint.target_end) return {checkpoint.source.offset, false};
  return {map.first_from(next).value_or(checkpoint.source.offset), next >= log_start};
}

}  // namespace antipode::offsets
