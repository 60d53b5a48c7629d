#include "protocol/placement.h"

#include <algorithm>
#include <utility>

#include "protocol/compression.h"
#include "protocol/raw_records.h"
#include "protocol/records.h"

namespace antipode::protocol {
namespace {

// Records are counted from the first of all the batches.
class Placer {
 public:
  Placer(const Committed& records, std::int64_t shift, std::size_t max_batch_bytes)
      : records_(records), shift_(shift), max_batch_bytes_(max_batch_bytes) {
    std::int64_t count = 0;
    for (const EpochSpan& one : records.spans) span_ends_.push_back(count += one.span.count);
  }

  Placement run() && {
    for (const Batch& batch : records_.batches) add(batch);
    return std::move(placement_);
  }

 private:
  [[nodiscard]] SourceOffset offset_of(std::int64_t record) const {
    const auto end = std::ranges::upper_bound(span_ends_, record);
    return records_.spans[end - span_ends_.begin()].span.end() + (record - *end);
  }

  [[nodiscard]] std::optional<Batch> renumbered(const Batch& batch) const {
    Scratch scratch;
    BatchBuilder builder(batch.codec);
    const SourceOffset first = offset_of(placed_);
    const auto copy = [&](const RawRecord& record) {
      builder.add_encoded(record.timestamp, record.content, offset_of(placed_ + builder.record_count()) - first);
      return true;
    };
    const auto records = decompress(batch.codec, batch.payload.view(), scratch);
    if (!records || !for_each_raw_record(*records, batch.record_count, batch.base_timestamp, copy)) return std::nullopt;
    return builder.finish();
  }

  void add(const Batch& batch) {
    if (placement_.misfit) return;
    const SourceOffset first = offset_of(placed_);
    const SourceOffset last = offset_of(placed_ + batch.record_count - 1);
    const std::optional<Batch> numbered = last - first < batch.record_count ? batch : renumbered(batch);
    if (numbered && numbered->size() <= max_batch_bytes_ && std::in_range<std::int32_t>(last - first + 1)) {
      placement_.batches.push_back({.base_offset = first.value + shift_,
                                    .last_offset_delta = static_cast<std::int32_t>(last - first),
                                    .codec = static_cast<std::int8_t>(batch.codec),
                                    .record_count = batch.record_count,
                                    .base_timestamp = numbered->base_timestamp,
                                    .max_timestamp = numbered->max_timestamp,
                                    .payload = {.body = numbered->payload}});
      placed_ += batch.record_count;
    } else if (const auto halves = split(batch)) {
      add(halves->first);
      add(halves->second);
    } else {
      placement_.misfit = {.from = first, .to = last + 1, .size = batch.size()};
    }
  }

  const Committed& records_;
  std::int64_t shift_;
  std::size_t max_batch_bytes_;
  std::vector<std::int64_t> span_ends_;
  std::int64_t placed_ = 0;
  Placement placement_;
};

}  // namespace

Placement place(const Committed& records, std::int64_t shift, std::size_t max_batch_bytes) {
  return Placer(records, shift, max_batch_bytes).run();
}

}  // namespace antipode::protocol
