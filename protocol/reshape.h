#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/ids.h"
#include "base/result.h"
#include "protocol/batch.h"

// Turns what a source serves into what a target accepts, re-encoding only where it must.
namespace antipode::protocol {

// Re-encoded batches hold no more records than this, which bounds the gaps within one.
inline constexpr std::int32_t max_reencoded_records = 32768;

// `span` was written under this leader epoch of the source; -1 for message formats without one.
struct EpochSpan {
  SourceSpan span;
  std::int32_t leader_epoch = -1;

  bool operator==(const EpochSpan&) const = default;
};

struct AbortedTransaction {
  std::int64_t producer_id = -1;
  SourceOffset first_offset;
};

// The committed records in one partition's part of a fetch.
struct Committed {
  std::vector<Batch> batches;
  std::vector<EpochSpan> spans;  // The source offsets of those records, in order. Neighbours are joined if they can be.
  SourceOffset next;             // Where to fetch next: past dropped records and markers.
  std::int32_t last_epoch = -1;  // Of the last entry passed; -1 if there was none.
  std::optional<SourceOffset> first_hole;  // The first offset before `next` that compaction removed.
  Codec unpacked_from = Codec::none;       // What the batches were compressed with, if their reader has undone that.

  struct Damage {
    Error error;
    SourceOffset end;  // Where reading could go on: the damaged entry's end if that is believable, else `next` + 1.
  };
  std::optional<Damage> damage;  // Reading stopped at an unreadable entry. What came before it is good.
};

// Whether a control batch aborts its transaction.
Result<bool> is_abort_marker(const LogEntry& entry);

// Keeps the committed data records at or after `from`. Untouched batches share `record_set`'s buffer. It stops early,
// at an entry's end, once re-encoding has made several MB, so that memory stays bounded.
[[nodiscard]] Committed keep_committed(const Slice& record_set, SourceOffset from,
                                       std::vector<AbortedTransaction> aborted);

// One batch with the records of the first `taken` inputs.
struct Merged {
  Batch batch;
  std::size_t taken = 0;
};

// Joins leading batches, at least one, until their uncompressed records would pass `max_bytes`. The result has the
// first codec among them other than none. An unreadable batch ends the merge, and is an error only if it is first.
// It stays within `max_reencoded_records`, and a batch that nothing joins is returned as it is.
Result<Merged> merge(std::span<const Batch> batches, std::size_t max_bytes);

// Halves a batch of two or more records, by count.
Result<std::pair<Batch, Batch>> split(const Batch& batch);

}  // namespace antipode::protocol
