#include "protocol/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "protocol/compression.h"
#include "protocol/entry_layout.h"
#include "protocol/raw_records.h"

namespace antipode::protocol {
namespace {

using Visitor = std::function<void(const Record&)>;
using NullableBytes = std::optional<std::string_view>;

constexpr std::string_view no_headers{"\0", 1};

NullableBytes read_nullable(ByteReader& in, std::int64_t size) {
  if (size < 0) return std::nullopt;
  return in.bytes(size);
}

bool walk_records(const BatchHeader& header, std::string_view records, auto visit) {
  std::int64_t previous_delta = -1;
  return for_each_raw_record(records, header.record_count, header.base_timestamp, [&](const RawRecord& raw) {
    // Brokers store an uncompressed batch's deltas unchecked. Without holes, a record's position is the truth.
    const std::int64_t delta = header.dense() ? previous_delta + 1 : raw.offset_delta;
    if (delta <= previous_delta || delta > header.last_offset_delta) return false;
    previous_delta = delta;

    ByteReader in(raw.content);
    Record record{.offset = header.base_offset + delta,
                  .timestamp = header.log_append_time ? header.max_timestamp : raw.timestamp,
                  .key = read_nullable(in, in.varint()),
                  .value = read_nullable(in, in.varint()),
                  .headers = in.rest()};
    if (record.headers.empty()) return false;
    if (record.headers == no_headers) record.headers = {};
    visit(record);
    return true;
  });
}

Result<> visit_batch(const BatchHeader& header, std::string_view payload, const Visitor& visit) {
  if (header.record_count == 0) return {};
  Scratch scratch;
  const auto records = decompress(header.codec, payload, scratch);
  if (!records) return fail(records.error());
  const bool sound = walk_records(header, *records, [](const Record& /*record*/) {}) &&
                     walk_records(header, *records, std::cref(visit));
  if (!sound) return fail(malformed_records);
  return {};
}

// A message in format v0 or v1. If it is compressed, its value wraps further messages.
struct LegacyMessage {
  Record record;
  bool compressed = false;
  bool log_append_time = false;
};

// Rejects `log` if the message is malformed.
LegacyMessage read_legacy_message(ByteReader& log) {
  const auto offset = log.big_endian<std::int64_t>();
  ByteReader in(log.bytes(log.big_endian<std::uint32_t>()));
  in.big_endian<std::uint32_t>();  // The CRC. The outermost one has been checked, and covers the rest.
  const auto magic = in.big_endian<std::uint8_t>();
  const unsigned attributes = in.big_endian<std::uint8_t>();
  const Record record{.offset = offset,
                      .timestamp = magic == 0 ? -1 : in.big_endian<std::int64_t>(),
                      .key = read_nullable(in, in.big_endian<std::int32_t>()),
                      .value = read_nullable(in, in.big_endian<std::int32_t>())};
  if (!in.ok() || !in.rest().empty() || magic > 1) log.reject();
  return {.record = record,
          .compressed = (attributes & layout::codec_mask) != 0,
          .log_append_time = magic == 1 && (attributes & layout::log_append_time_bit) != 0};
}

// Nothing unless `messages` are well formed and uncompressed, with rising offsets.
std::optional<std::int64_t> last_wrapped_offset(std::string_view messages) {
  ByteReader in(messages);
  std::int64_t last = -1;
  do {
    const LegacyMessage message = read_legacy_message(in);
    if (!in.ok() || message.compressed || message.record.offset <= last) return std::nullopt;
    last = message.record.offset;
  } while (!in.rest().empty());
  return last;
}

Result<> visit_wrapped(const LogEntry& entry, const LegacyMessage& wrapper, const Visitor& visit) {
  const Codec codec = entry.header.codec;
  const std::string_view packed = wrapper.record.value.value_or("");
  Scratch scratch;
  const auto messages = entry.magic == 0 && codec == Codec::lz4 ? decompress(codec, repair_lz4_header(packed), scratch)
                                                                : decompress(codec, packed, scratch);
  if (!messages) return fail(messages.error());
  const std::optional<std::int64_t> last = last_wrapped_offset(*messages);
  if (!last || *last > wrapper.record.offset) return fail(malformed_records);

  // In v1 the inner offsets are relative, and the wrapper has the true offset of the last one.
  const std::int64_t shift = entry.magic == 1 ? wrapper.record.offset - *last : 0;
  for (ByteReader in(*messages); !in.rest().empty();) {
    Record record = read_legacy_message(in).record;
    record.offset += shift;
    if (wrapper.log_append_time) record.timestamp = wrapper.record.timestamp;
    visit(record);
  }
  return {};
}

Result<> visit_legacy(const LogEntry& entry, const Visitor& visit) {
  ByteReader in(entry.bytes);
  const LegacyMessage message = read_legacy_message(in);
  if (!in.ok()) return fail(malformed_records);
  if (message.compressed) return visit_wrapped(entry, message, visit);
  visit(message.record);
  return {};
}

std::size_t varint_size(std::int64_t value) { return (std::bit_width(zigzag(value) | 1U) + 6) / 7; }

std::size_t nullable_size(NullableBytes bytes) { return bytes ? varint_size(std::ssize(*bytes)) + bytes->size() : 1; }

void append_nullable(std::string& out, NullableBytes bytes) {
  append_varint(out, bytes ? std::ssize(*bytes) : -1);
  if (bytes) out += *bytes;
}

}  // namespace

Result<> for_each_record(const Batch& batch, const Visitor& visit) {
  return visit_batch({.codec = batch.codec,
                      .last_offset_delta = batch.record_count - 1,
                      .base_timestamp = batch.base_timestamp,
                      .record_count = batch.record_count},
                     batch.payload.view(), visit);
}

Result<> for_each_record(const LogEntry& entry, const Visitor& visit) {
  Result<> visited = entry.magic == 2 ? visit_batch(entry.header, entry.bytes.substr(batch_header_size), visit)
                                      : visit_legacy(entry, visit);
  if (!visited) {
    std::string& what = visited.error().what;
    what = fmt::format("the batch at offset {} is unreadable: {}", entry.header.base_offset, what);
  }
  return visited;
}

void BatchBuilder::add(const Record& record) {
  const std::string_view headers = record.headers.empty() ? no_headers : record.headers;
  begin_record(record.timestamp, nullable_size(record.key) + nullable_size(record.value) + headers.size(),
               record_count());
  append_nullable(records_, record.key);
  append_nullable(records_, record.value);
  records_ += headers;
}

void BatchBuilder::add_encoded(std::int64_t timestamp, std::string_view content,
                               std::optional<std::int64_t> offset_delta) {
  begin_record(timestamp, content.size(), offset_delta.value_or(record_count()));
  records_ += content;
}

void BatchBuilder::begin_record(std::int64_t timestamp, std::size_t content_size, std::int64_t offset_delta) {
  if (batch_.record_count == 0) batch_.base_timestamp = batch_.max_timestamp = timestamp;
  batch_.max_timestamp = std::max(batch_.max_timestamp, timestamp);
  const std::int64_t timestamp_delta = wrapping_subtract(timestamp, batch_.base_timestamp);
  ++batch_.record_count;

  const std::size_t size = 1 + varint_size(timestamp_delta) + varint_size(offset_delta) + content_size;
  append_varint(records_, static_cast<std::int64_t>(size));
  records_.push_back('\0');  // The attributes.
  append_varint(records_, timestamp_delta);
  append_varint(records_, offset_delta);
}

void BatchBuilder::rewind(const Mark& mark) {
  records_.resize(mark.size);
  batch_.record_count = mark.record_count;
  batch_.max_timestamp = mark.max_timestamp;
}

Batch BatchBuilder::finish() {
  Batch batch = std::exchange(batch_, {.codec = batch_.codec});
  // Even with no codec this makes a copy, so that a batch holds no more memory than its size says.
  batch.payload = Slice(compress(batch.codec, records_));
  records_.clear();
  return batch;
}

}  // namespace antipode::protocol
