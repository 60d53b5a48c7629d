#include "cluster/tenure.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <ranges>

#include "cluster/refusals.h"

namespace antipode::cluster {
namespace {

using protocol::Batch;
using protocol::ErrorCode;

constexpr std::int64_t everything = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t merged_bytes = 512 << 10;

// Below these sizes, a request per batch costs more than encoding the records again.
bool is_small(const Batch& batch) {
  return batch.size() < (batch.codec == protocol::Codec::none ? 16U << 10U : 2U << 10U);
}

}  // namespace

Tenure::Tenure(offsets::Progress& progress, std::int64_t producer_expiry_ms, std::int64_t now_ms)
    : progress_(progress),
      rank_(progress.tenure),
      warm_for_ms_(producer_expiry_ms / 2),  // The rest is margin for clocks that differ.
      last_landed_timestamp_(now_ms),        // The marker's.
      read_to_(progress.checkpoint.source) {}

void Tenure::append(protocol::Committed records, std::int64_t now_ms) {
  auto& anchors = progress_.checkpoint.anchors;
  for (const auto& [span, epoch] : records.spans) {
    if (span.first != progress_.source_of(appended_) || epoch != anchors.back().source.epoch) {
      anchors.push_back({.sequence = appended_, .source = {span.first, epoch}});
      journalled_ = std::min(journalled_, appended_);
    }
    appended_ += span.count;
  }
  if (first_unsent_ > unsent_.size() / 2) {
    unsent_.erase(unsent_.begin(), unsent_.begin() + static_cast<std::ptrdiff_t>(std::exchange(first_unsent_, 0)));
  }
  for (Batch& batch : records.batches) {
    unsent_bytes_ += batch.size();
    unsent_.push_back(std::move(batch));
  }
  read_to_ = {records.next, records.last_epoch};
  note_if_drained(now_ms);
}

std::int64_t Tenure::coverage() const {
  const auto& anchors = progress_.checkpoint.anchors;
  constexpr std::size_t saved = offsets::Progress::max_saved_anchors;
  return anchors.size() > saved ? anchors[saved].sequence : appended_;
}

void Tenure::on_journalled(std::int64_t coverage) {
  // Records that merely continue the last journalled anchor need no new checkpoint.
  const auto& anchors = progress_.checkpoint.anchors;
  const auto unsaved = std::ranges::lower_bound(anchors, coverage, {}, &offsets::Anchor::sequence);
  journalled_ = std::max(journalled_, unsaved == anchors.end() ? everything : unsaved->sequence);
}

bool Tenure::warm(std::int64_t timestamp, std::int64_t now_ms) const { return timestamp > now_ms - warm_for_ms_; }

// A broker forgets a producer by its last record's time, and then takes batches in any order.
bool Tenure::may_join_flight(std::int64_t now_ms) const {
  return in_flight_.size() < max_in_flight && warm(last_landed_timestamp_, now_ms) &&
         std::ranges::all_of(in_flight_, [&](const Batch& batch) { return warm(batch.max_timestamp, now_ms); });
}

Tenure::Step Tenure::next(std::size_t max_batch_bytes, std::int64_t now_ms) {
  if (unsent_bytes_ == 0 || refused_ > 0 || (in_flight() && !may_join_flight(now_ms))) return {};
  if (sent_ + unsent_[first_unsent_].record_count > journalled_) return {};
  merge_small(max_batch_bytes);
  while (unsent_[first_unsent_].size() > max_batch_bytes) {
    // Ending now would leave the batches in flight in doubt.
    if (in_flight() && unsent_[first_unsent_].record_count == 1) return {};
    if (auto end = halve_first(fmt::format("the target topic's limit is {} bytes", max_batch_bytes))) return *end;
  }
  if (sent_ + unsent_[first_unsent_].record_count > std::numeric_limits<std::int32_t>::max()) {
    return in_flight() ? Step{} : End{};
  }
  Send send{
      .batch = take_first(), .producer = progress_.checkpoint.producer, .sequence = static_cast<std::int32_t>(sent_)};
  sent_ += send.batch.record_count;
  in_flight_.push_back(send.batch);
  return send;
}

void Tenure::merge_small(std::size_t max_batch_bytes) {
  if (sent_ < unmergeable_) return;
  const std::size_t limit = std::min(merged_bytes, max_batch_bytes * 7 / 8);
  const std::span<const Batch> waiting = std::span(unsent_).subspan(first_unsent_);
  std::size_t count = 0;
  std::size_t bytes = 0;
  for (std::int64_t end = sent_; count < waiting.size() && bytes < limit && is_small(waiting[count]); ++count) {
    end += waiting[count].record_count;
    if (end > journalled_) break;
    bytes += waiting[count].payload.size();
  }
  if (count < 2) return;
  // A batch that cannot be read goes as it is, and the target has the last word on it.
  auto merged = protocol::merge(waiting.first(count), limit);
  if (!merged || merged->taken < 2) return;
  for (std::size_t i = 0; i < merged->taken; ++i) take_first();
  put_first(std::move(merged->batch));
}

std::optional<Tenure::End> Tenure::halve_first(const std::string& refusal) {
  const Batch batch = take_first();
  unmergeable_ = std::max(unmergeable_, sent_ + batch.record_count);
  if (auto halves = batch.record_count > 1 ? protocol::split(batch) : fail(refusal)) {
    put_first(std::move(halves->second));
    put_first(std::move(halves->first));
    return std::nullopt;
  }
  const SourceOffset from = progress_.source_of(sent_);
  const SourceSpan span{from, progress_.source_of(sent_ + batch.record_count - 1) + 1 - from};
  return End{records_refused(span, static_cast<std::int64_t>(batch.size()), refusal)};
}

std::optional<Tenure::End> Tenure::on_reply(const Result<TargetOffset>& reply, std::int64_t now_ms) {
  if (!reply) return on_refusal(reply.error());
  const TargetOffset expected = progress_.checkpoint.target_end;
  if (*reply < expected) return End{log_went_back(expected, *reply)};
  if (*reply > expected || refused_ > 0) return End{};
  progress_.land(in_flight_.front().record_count, expected);
  progress_.checkpoint.advanced_ms = now_ms;
  last_landed_timestamp_ = in_flight_.front().max_timestamp;
  in_flight_.erase(in_flight_.begin());
  note_if_drained(now_ms);
  return std::nullopt;
}

// Halves a refused batch until the one record to blame is alone, so that all before it arrives.
std::optional<Tenure::End> Tenure::on_refusal(const Error& error) {
  const auto code = static_cast<ErrorCode>(error.code);
  if (!blames_batch(code) && (refused_ == 0 || code != ErrorCode::out_of_order_sequence_number)) return End{};
  if (refused_++ == 0) refusal_ = error.what;
  if (refused_ < in_flight_.size()) return std::nullopt;
  for (Batch& batch : std::views::reverse(in_flight_)) put_first(std::move(batch));
  in_flight_.clear();
  refused_ = 0;
  sent_ = progress_.checkpoint.landed;
  return halve_first(refusal_);
}

Batch Tenure::take_first() {
  unsent_bytes_ -= unsent_[first_unsent_].size();
  return std::move(unsent_[first_unsent_++]);
}

void Tenure::put_first(Batch batch) {
  unsent_bytes_ += batch.size();
  if (first_unsent_ == 0) {
    unsent_.insert(unsent_.begin(), std::move(batch));
  } else {
    unsent_[--first_unsent_] = std::move(batch);
  }
}

void Tenure::note_if_drained(std::int64_t now_ms) {
  if (!drained()) return;
  progress_.checkpoint.source = read_to_;
  progress_.checkpoint.advanced_ms = now_ms;
  // A burst of tiny batches would otherwise leave every partition with a large queue for good.
  if (unsent_.capacity() > 64) unsent_ = std::vector<Batch>();
  unsent_.clear();
  first_unsent_ = 0;
}

}  // namespace antipode::cluster
