#include "protocol/batch.h"

#include <fmt/format.h>
#include <isa-l/crc.h>

#include <limits>
#include <utility>

#include "protocol/entry_layout.h"

namespace antipode::protocol {

std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far) {
  if (bytes.empty()) return so_far;
  // ISA-L's signature lacks const, but it only reads.
  auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
  return ~crc32_iscsi(data, static_cast<int>(bytes.size()), ~so_far);
}

namespace {

using namespace layout;

template <class T>
T load(std::string_view bytes, Field<T> field) {
  return load_big_endian<T>(&bytes[field.position]);
}

bool crc_matches(const LogEntry& entry) {
  if (entry.magic == 2) return load(entry.bytes, crc) == crc32c(entry.bytes.substr(crc.end()));
  const std::string_view covered = entry.bytes.substr(legacy_crc.end());
  return load(entry.bytes, legacy_crc) ==
         crc32_gzip_refl(0, reinterpret_cast<const unsigned char*>(covered.data()), covered.size());
}

BatchHeader decode_legacy_header(std::string_view bytes) {
  return {.base_offset = load(bytes, base_offset),
          .codec = static_cast<Codec>(load(bytes, legacy_attributes) & codec_mask)};
}

bool cut_off(std::string_view bytes) {
  return bytes.size() < length.end() || std::cmp_greater(load(bytes, length), bytes.size() - length.end());
}

// Null if there is none. A fixed text keeps the path of a sound entry free of strings.
const char* fault_in(const LogEntry& entry) {
  const BatchHeader& header = entry.header;
  if (!crc_matches(entry)) return "fails its CRC check";
  if (header.codec > (entry.magic == 2 ? Codec::zstd : Codec::lz4)) return "has an unknown compression type";
  if (header.record_count < 0 || header.record_count - 1 > header.last_offset_delta) {
    return "has an impossible record count";
  }
  return nullptr;
}

}  // namespace

BatchHeader decode_header(std::string_view bytes) {
  const unsigned flags = load(bytes, attributes);
  return {.base_offset = load(bytes, base_offset),
          .leader_epoch = load(bytes, leader_epoch),
          .codec = static_cast<Codec>(flags & codec_mask),
          .log_append_time = (flags & log_append_time_bit) != 0,
          .transactional = (flags & transactional_bit) != 0,
          .control = (flags & control_bit) != 0,
          .delete_horizon = (flags & delete_horizon_bit) != 0,
          .last_offset_delta = load(bytes, last_offset_delta),
          .base_timestamp = load(bytes, base_timestamp),
          .max_timestamp = load(bytes, max_timestamp),
          .producer = {.id = load(bytes, producer_id), .epoch = load(bytes, producer_epoch)},
          .base_sequence = load(bytes, base_sequence),
          .record_count = load(bytes, record_count)};
}

std::array<char, batch_header_size> encode_header(const BatchHeader& header, std::string_view payload) {
  ensure(std::in_range<std::int32_t>(batch_header_size + payload.size()), "a batch fits its length field");
  std::array<char, batch_header_size> bytes{};
  const auto store = [&]<class T>(Field<T> field, auto value) {
    store_big_endian(&bytes[field.position], static_cast<T>(value));
  };
  store(base_offset, header.base_offset);
  store(length, batch_header_size - length.end() + payload.size());
  store(leader_epoch, header.leader_epoch);
  store(magic, 2);
  store(attributes, std::to_underlying(header.codec) | (header.log_append_time ? log_append_time_bit : 0) |
                        (header.transactional ? transactional_bit : 0) | (header.control ? control_bit : 0) |
                        (header.delete_horizon ? delete_horizon_bit : 0));
  store(last_offset_delta, header.last_offset_delta);
  store(base_timestamp, header.base_timestamp);
  store(max_timestamp, header.max_timestamp);
  store(producer_id, header.producer.id);
  store(producer_epoch, header.producer.epoch);
  store(base_sequence, header.base_sequence);
  store(record_count, header.record_count);
  store(crc, crc32c(payload, crc32c(std::string_view(bytes).substr(crc.end()))));
  return bytes;
}

std::array<char, batch_header_size> produce_header(const Batch& batch, Producer producer, std::int32_t sequence) {
  return encode_header({.codec = batch.codec,
                        .last_offset_delta = batch.record_count - 1,
                        .base_timestamp = batch.base_timestamp,
                        .max_timestamp = batch.max_timestamp,
                        .producer = producer,
                        .base_sequence = sequence,
                        .record_count = batch.record_count},
                       batch.payload.view());
}

Result<LogEntry> peek_entry(std::string_view bytes) {
  if (cut_off(bytes)) return fail("a log entry is cut off");
  const std::int64_t size = std::int64_t{load(bytes, length)} + std::int64_t{length.end()};
  const auto bad_length = [&] {
    return fail(fmt::format("a log entry has the impossible length {}", load(bytes, length)));
  };
  if (std::cmp_less(size, min_legacy_size)) return bad_length();
  const std::int8_t format = load(bytes, magic);
  if (format < 0 || format > 2) return fail(fmt::format("a log entry has the unknown message format {}", format));
  if (format == 2 && std::cmp_less(size, batch_header_size)) return bad_length();

  const BatchHeader header = format == 2 ? decode_header(bytes) : decode_legacy_header(bytes);
  if (header.base_offset < 0 || header.last_offset_delta < 0 ||
      header.base_offset >= std::numeric_limits<std::int64_t>::max() - header.last_offset_delta) {
    return fail(
        fmt::format("a log entry has impossible offsets: {} plus {}", header.base_offset, header.last_offset_delta));
  }
  return LogEntry{.header = header, .magic = format, .bytes = bytes.substr(0, size)};
}

bool LogReader::done() const { return cut_off(rest_); }

Result<LogEntry> LogReader::next() {
  Result<LogEntry> entry = peek_entry(rest_);
  if (const char* fault = entry ? fault_in(*entry) : nullptr) {
    entry = fail(fmt::format("the batch at offset {} {}", entry->header.base_offset, fault));
  }
  rest_.remove_prefix(entry ? entry->bytes.size() : rest_.size());
  return entry;
}

}  // namespace antipode::protocol
