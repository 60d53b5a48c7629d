#include "cluster/librdkafka_shipment.h"

#include <algorithm>
#include <iterator>
#include <ranges>

#include "cluster/refusals.h"

namespace antipode::cluster {

void Shipment::pack(std::vector<protocol::Committed> queued, Parcel& parcel) {
  const std::int64_t first = packed_;
  for (protocol::Committed& records : queued) {
    for (const auto& [span, epoch] : records.spans) {
      anchors_.push_back({.sequence = packed_, .source = {span.first, epoch}});
      packed_ += span.count;
    }
    std::ranges::move(records.batches, std::back_inserter(parcel.batches));
    read_to_ = {records.next, records.last_epoch};
  }
  if (doubt_.count == 0) return;
  const std::int64_t clear = count_before(doubt_.first) - first;
  const std::int64_t doubtful = count_before(doubt_.end()) - first;
  if (doubtful > 0) parcel.most_records = clear > 0 ? clear : (doubtful + 1) / 2;
}

void Shipment::on_receipt(const Receipt& receipt) {
  if (receipt.refusal) on_refusal(*receipt.refusal, landed_ == 0 && receipt.sent == 1);
  for (const Receipt::Landing& landing : receipt.landings) {
    if (landing.target < target_end_) {
      problem_ = log_went_back(target_end_, landing.target);
      return;
    }
    landings_.push_back(landing);
    landed_ += landing.count;
    target_end_ = landing.target + landing.count;
  }
  if (!receipt.refusal && has_landed() && source_of(landed_ - 1) + 1 >= doubt_.end()) doubt_ = {};
}

void Shipment::on_refusal(const Receipt::Refusal& refusal, bool alone) {
  const SourceOffset from = source_of(landed_ + refusal.first);
  const SourceSpan span{from, source_of(landed_ + refusal.end - 1) + 1 - from};
  if (refusal.by_broker && !alone) {
    doubt_ = span;
  } else {
    problem_ = records_refused(span, refusal.size, refusal.why);
  }
}

SourceOffset Shipment::source_of(std::int64_t index) const {
  const auto anchor = std::prev(std::ranges::upper_bound(anchors_, index, {}, &offsets::Anchor::sequence));
  return anchor->source.offset + (index - anchor->sequence);
}

std::int64_t Shipment::count_before(SourceOffset offset) const {
  const auto indexes = std::views::iota(std::int64_t{0}, packed_);
  const auto before = [&](std::int64_t index) { return source_of(index) < offset; };
  return static_cast<std::int64_t>(std::ranges::partition_point(indexes, before) - indexes.begin());
}

std::vector<Shipment::Gap> Shipment::gaps() const {
  std::vector<Gap> gaps;
  TargetOffset expected = began_at_;
  for (const Receipt::Landing& landing : landings_) {
    if (landing.target > expected) gaps.emplace_back(expected, landing.target);
    expected = landing.target + landing.count;
  }
  return gaps;
}

void Shipment::save(PartitionId id, const offsets::Progress& progress, std::int64_t now_ms,
                    offsets::Entries& out) const {
  // Sealed chunks do not change, so the draft needs only the map's tail.
  offsets::Progress draft{
      .tenure = progress.tenure, .checkpoint = progress.checkpoint, .superseded = progress.superseded};
  draft.map.restore_tail(progress.map.packed_tail());
  offsets::Checkpoint& checkpoint = draft.checkpoint;
  checkpoint.anchors = anchors_;
  for (const Receipt::Landing& landing : landings_) draft.land(landing.count, landing.target);
  if (complete()) checkpoint.source = read_to_;
  checkpoint.landed = 0;
  checkpoint.anchors = {{.source = checkpoint.source}};
  checkpoint.advanced_ms = now_ms;
  draft.save(id, out);
}

}  // namespace antipode::cluster
