#include "cluster/local_tenure.h"

#include <fmt/format.h>

#include <algorithm>

#include "cluster/remedy.h"
#include "protocol/placement.h"

namespace antipode::cluster {
namespace {

using offsets::Problem;
using Kind = Problem::Kind;

// From where the log lacks what was confirmed. The empty batch that leads up to a tenure's start may be yet to land.
std::optional<TargetOffset> loss_in(const offsets::Progress& progress, Uuid topic, TargetOffset end) {
  if (!progress.started()) return std::nullopt;
  if (progress.checkpoint.target_topic != topic) return TargetOffset{0};
  const TargetOffset reached = progress.checkpoint.landed > 0 ? progress.checkpoint.target_end : progress.tenure.marker;
  return end < reached ? std::optional(end) : std::nullopt;
}

}  // namespace

std::optional<Problem> LocalTenure::obstacle(const offsets::Progress& progress, const Opening& opening, Uuid topic,
                                             const protocol::MirrorResponse& log) {
  if (!log.reserved) {
    return Problem{
        .kind = Kind::foreign_data, .message = "the target topic has been opened to other writers", .certain = true};
  }
  const TargetOffset end{log.end_offset};
  if (const auto lost_from = loss_in(progress, topic, end)) {
    if (opening.overcomes(Kind::target_lost)) return std::nullopt;
    return Problem{.kind = Kind::target_lost,
                   .message = fmt::format("the target lacks what was copied to it from offset {}", *lost_from),
                   .target_offset = *lost_from};
  }
  // A partition that parked by itself had nothing in flight, so its checkpoint is exact.
  const bool was_parked = opening.overcome && !opening.overcome->whole_topic;
  const TargetOffset own_end = progress.started() ? progress.checkpoint.target_end : TargetOffset{log.start_offset};
  if (end <= own_end || opening.overcomes(Kind::foreign_data) || (progress.started() ? !was_parked : opening.adopt))
    return std::nullopt;
  return Problem{
      .kind = Kind::foreign_data,
      .message = fmt::format("the target holds a record at offset {} that this flow did not write", own_end)};
}

std::optional<TargetOffset> LocalTenure::cut(offsets::Progress& progress, Opening opening, Uuid topic,
                                             const protocol::MirrorResponse& log, std::int64_t now_ms) {
  const TargetOffset end{log.end_offset};
  TargetOffset own_end{progress.started() || !opening.adopt ? log.start_offset : log.end_offset};
  if (progress.started() && progress.checkpoint.target_topic == topic) own_end = progress.checkpoint.target_end;
  // In a topic that is open to clients, only what was confirmed is surely ours.
  const bool shared = end > own_end && (!log.reserved || !progress.started() || opening.overcomes(Kind::foreign_data));
  opening.overcome.reset();
  const LocalTenure last(progress, opening, topic, shared ? own_end : end, now_ms);
  return shared ? std::optional(own_end) : std::nullopt;
}

LocalTenure::LocalTenure(offsets::Progress& progress, const Opening& opening, Uuid topic, TargetOffset log_end,
                         std::int64_t now_ms)
    : progress_(progress), sent_to_(log_end) {
  offsets::Checkpoint& checkpoint = progress.checkpoint;
  const auto lost_from = loss_in(progress, topic, log_end);
  if (!progress.started()) {
    checkpoint = {.source = {opening.start}, .exact_from = opening.start, .first_opened_ms = now_ms};
  } else if (!lost_from && !opening.overcomes(Kind::foreign_data)) {
    confirm(log_end, now_ms);
  }
  apply_remedy(opening, lost_from, progress);
  progress.begin({.generation = progress.tenure.generation + 1, .marker = log_end}, {});
  shift_ = std::max<std::int64_t>(0, log_end.value - checkpoint.source.offset.value);
  checkpoint.target_end = {checkpoint.source.offset.value + shift_};
  checkpoint.target_topic = topic;
  checkpoint.advanced_ms = now_ms;
}

void LocalTenure::note_epoch(offsets::SourcePosition at) {
  auto& anchors = progress_.checkpoint.anchors;
  const offsets::Anchor last = anchors.back();
  if (at.epoch == last.source.epoch) return;
  anchors.push_back({.sequence = last.sequence + (at.offset - last.source.offset), .source = at});
}

LocalTenure::Step LocalTenure::append(const protocol::Committed& records, std::size_t max_batch_bytes) {
  const std::size_t anchors = progress_.checkpoint.anchors.size();
  for (const auto& [span, epoch] : records.spans) note_epoch({span.first, epoch});
  note_epoch({records.next + -1, records.last_epoch});

  auto [batches, misfit] = protocol::place(records, shift_, max_batch_bytes);
  Step step{.request = {.from_offset = sent_to_.value,
                        .to_offset = records.next.value + shift_,
                        .batches = std::move(batches)},
            .needs_checkpoint = progress_.checkpoint.anchors.size() > anchors};
  sent_to_ = {step.request.to_offset};
  if (!misfit) return step;
  stopped_ = true;
  step.request.to_offset = step.request.from_offset;  // The log then ends with the last batch.
  step.problem = {.kind = Kind::record_refused,
                  .message = fmt::format("the target refuses the record at source offset {}, of {} bytes: the target "
                                         "topic's limit is {} bytes",
                                         misfit->from, misfit->size, max_batch_bytes),
                  .from = misfit->from,
                  .to = misfit->to,
                  .size = static_cast<std::int64_t>(misfit->size)};
  return step;
}

void LocalTenure::confirm(TargetOffset log_end, std::int64_t now_ms) {
  offsets::Checkpoint& checkpoint = progress_.checkpoint;
  if (log_end <= checkpoint.target_end) return;
  progress_.land(log_end - checkpoint.target_end, checkpoint.target_end);
  checkpoint.advanced_ms = now_ms;
}

}  // namespace antipode::cluster
