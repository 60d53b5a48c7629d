#include <fmt/format.h>

#include <algorithm>

#include "protocol/compression.h"
#include "protocol/raw_records.h"
#include "protocol/records.h"
#include "protocol/reshape.h"

namespace antipode::protocol {
namespace {

// Growing by steps would cost more than the merge itself, while reserved pages are free until they are touched.
constexpr std::size_t max_reserved_size = std::size_t{1} << 20U;

// Visits a batch's records while `visit` returns true. Stopping early counts as an error.
Result<> unpack(const Batch& batch, Scratch& scratch, auto visit) {
  const Result<std::string_view> records = decompress(batch.codec, batch.payload.view(), scratch);
  if (records && for_each_raw_record(*records, batch.record_count, batch.base_timestamp, visit)) return {};
  Error error = records ? Error{.what = malformed_records} : records.error();
  error.what = fmt::format("a batch is unreadable: {}", error.what);
  return fail(std::move(error));
}

}  // namespace

Result<Merged> merge(std::span<const Batch> batches, std::size_t max_bytes) {
  ensure(!batches.empty(), "there is a batch to merge");
  Scratch scratch;
  BatchBuilder builder(Codec::none);
  builder.reserve(std::min(max_bytes, max_reserved_size));
  std::size_t taken = 0;
  for (const Batch& batch : batches) {
    const BatchBuilder::Mark before = builder.mark();
    // Renumbering can lengthen records, so the limit is checked on what comes out.
    bool fits = true;
    const Result<> added = unpack(batch, scratch, [&](const RawRecord& record) {
      fits = builder.record_count() < max_reencoded_records &&
             builder.uncompressed_size() + record.content.size() <= max_bytes;
      if (fits) builder.add_encoded(record.timestamp, record.content);
      fits = fits && builder.uncompressed_size() <= max_bytes;
      return fits;
    });
    if (!added) {
      if (taken == 0 && fits) return fail(added.error());
      builder.rewind(before);
      break;
    }
    if (builder.codec() == Codec::none) builder.set_codec(batch.codec);
    ++taken;
  }
  if (taken <= 1) return Merged{.batch = batches.front(), .taken = 1};
  return Merged{.batch = builder.finish(), .taken = taken};
}

Result<std::pair<Batch, Batch>> split(const Batch& batch) {
  if (batch.record_count < 2) return fail("a batch of one record cannot be split");
  Scratch scratch;
  BatchBuilder first(batch.codec);
  BatchBuilder second(batch.codec);
  const Result<> read = unpack(batch, scratch, [&](const RawRecord& record) {
    (first.record_count() < batch.record_count / 2 ? first : second).add_encoded(record.timestamp, record.content);
    return true;
  });
  return read.transform([&] { return std::pair(first.finish(), second.finish()); });
}

}  // namespace antipode::protocol
