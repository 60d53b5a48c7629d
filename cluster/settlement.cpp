#include "cluster/settlement.h"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/remedy.h"

namespace antipode::cluster {

using offsets::Problem;
using Kind = Problem::Kind;

Settlement::Settlement(const offsets::Progress& progress, Opening opening, Uuid target_topic)
    : opening_(std::move(opening)),
      target_topic_(target_topic),
      started_(progress.started()),
      recreated_(started_ && progress.checkpoint.target_topic != target_topic),
      rank_(progress.tenure),
      producer_(progress.checkpoint.producer),
      checkpoint_end_(progress.checkpoint.target_end),
      position_(checkpoint_end_),
      next_sequence_(progress.checkpoint.landed),
      own_end_(checkpoint_end_) {}

bool Settlement::based_on(const offsets::Progress& progress) const {
  return progress.tenure == rank_ && progress.checkpoint.target_end == checkpoint_end_;
}

void Settlement::see_bounds(TargetOffset start, TargetOffset end) {
  if (!started_) {
    position_ = opening_.adopt || opening_.overcomes(Kind::foreign_data) ? end : start;
  } else if (opening_.cutting && (recreated_ || end < position_ || opening_.overcomes(Kind::target_lost))) {
    // Whatever the target holds in place of what it has lost is new.
    lost_from_ = recreated_ ? TargetOffset{0} : end;
    if (opening_.overcomes(Kind::target_lost)) lost_from_ = std::min(*lost_from_, opening_.overcome->target_offset);
    position_ = std::max(start, *lost_from_);
  } else if (opening_.overcomes(Kind::target_lost) && (recreated_ || !opening_.overcome->whole_topic)) {
    lost_from_ = recreated_ ? TargetOffset{0} : std::min(opening_.overcome->target_offset, end);
    position_ = end;
  } else if (recreated_) {
    report_loss({0}, "the target topic was deleted and created again");
  } else if (end < position_) {
    report_loss(end, fmt::format("the target's log ends at offset {}, but had reached {}", end, position_));
  } else if (start > position_) {
    absent_ = start - position_;
    position_ = start;
  }
}

void Settlement::see(const protocol::BatchHeader& header, bool abort_marker) {
  const TargetOffset base{header.base_offset};
  if (problem_ || sealed() || TargetOffset{header.end_offset()} <= position_) return;
  const bool continuing = started_ && !lost_from_;
  if (continuing && base < position_) {
    report_loss(base, fmt::format("the target's log was rewritten from offset {}", base));
    return;
  }
  if (continuing) absent_ += base - position_;
  position_ = {header.end_offset()};
  const bool has_producer = continuing && producer_.id >= 0;
  const bool stalled = has_producer && header.producer.id == producer_.id && header.producer.epoch < producer_.epoch;

  if (header.control) {
    see_marker(header, abort_marker);
  } else if (has_producer && header.producer == producer_) {
    see_own(header);
  } else if (stalled || (continuing && producer_ == unfenced_writer && !opening_.cutting)) {
    repeated_ += header.last_offset_delta + 1;
  } else if (producer_ == transactional_writer && header.transactional) {
    // The cleaner may leave the husk of an aborted batch.
    if (header.record_count > 0) undecided_.try_emplace(header.producer.id, base);
  } else {
    see_stranger(base);
  }
}

void Settlement::see_marker(const protocol::BatchHeader& header, bool aborts) {
  if (const auto ended = undecided_.extract(header.producer.id); ended && !aborts) see_stranger(ended.mapped());
  if (header.producer == fence_) seal_at({header.base_offset});
}

void Settlement::see_stranger(TargetOffset at) {
  if (opening_.cutting) {
    first_stranger_ = std::min(first_stranger_.value_or(at), at);
  } else if (!opening_.overcomes(Kind::foreign_data)) {
    problem_ = {.kind = Kind::foreign_data,
                .message = fmt::format("the target holds a record at offset {} that this flow did not write", at)};
  }
}

void Settlement::seal() { seal_at(position_ + -1); }

void Settlement::seal_at(TargetOffset marker) {
  marker_ = marker;
  // Our own transactions have all been ended by now.
  for (const auto& [producer_id, first] : undecided_) see_stranger(first);
  if (absent_ == 0 || producer_.id < 0 || opening_.overcomes(Kind::tail_gone)) return;
  problem_ = {.kind = Kind::tail_gone,
              .message = fmt::format("the target no longer holds {} offsets after {}, which were written since the "
                                     "last checkpoint, so it is unknown which records they were",
                                     absent_, own_end_)};
}

void Settlement::see_own(const protocol::BatchHeader& header) {
  // Sequences that are skipped were in batches that retention or compaction has removed.
  const std::int64_t removed = header.base_sequence - next_sequence_;
  if (removed < 0 || removed > absent_) {
    report_loss(own_end_,
                fmt::format("the target's log lacks records that were sent before offset {}", header.base_offset));
    return;
  }
  const auto land = [this](TargetOffset target, std::int64_t count) {
    if (landings_.empty() || landings_.back().target + landings_.back().count != target) landings_.push_back({target});
    landings_.back().count += count;
    next_sequence_ += count;
  };
  if (removed > 0) land(own_end_, removed);
  land({header.base_offset}, header.last_offset_delta + 1);
  own_end_ = position_;
  absent_ = 0;
}

void Settlement::report_loss(TargetOffset from, std::string message) {
  problem_ = {.kind = Kind::target_lost, .message = std::move(message), .target_offset = from};
}

void Settlement::apply(offsets::Progress& progress, std::int64_t now_ms) const {
  offsets::Checkpoint& checkpoint = progress.checkpoint;
  if (!started_) checkpoint = {.source = {opening_.start}, .exact_from = opening_.start, .first_opened_ms = now_ms};
  for (const Landing& landing : landings_) progress.land(landing.count, landing.target);
  apply_remedy(opening_, lost_from_, progress);
  checkpoint.target_topic = target_topic_;
  checkpoint.advanced_ms = now_ms;
  // Without a marker of its own, a tenure may begin at the same offset as the last.
  const bool reuses_offset = lost_from_ || !fence_;
  progress.begin({.generation = rank_.generation + (reuses_offset ? 1 : 0), .marker = *marker_},
                 fence_.value_or(Producer{}));
}

}  // namespace antipode::cluster
