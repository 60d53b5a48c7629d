#include "protocol/testing/logs.h"

#include <gtest/gtest.h>
#include <libdeflate.h>

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "protocol/compression.h"
#include "protocol/raw_records.h"
#include "protocol/records.h"
#include "protocol/testing/choices.h"

namespace antipode::protocol {
namespace {

using namespace std::string_literals;

std::optional<std::string> pick_nullable() {
  if (one_in(4)) return std::nullopt;
  return pick_bytes(one_in(3) ? 0 : 150);
}

std::string legacy_message(int magic, int attributes, const OwnedRecord& record) {
  std::string body{static_cast<char>(magic), static_cast<char>(attributes)};
  if (magic == 1) append_big_endian(body, record.timestamp);
  for (const auto& bytes : {record.key, record.value}) {
    append_big_endian(body, bytes ? static_cast<std::int32_t>(bytes->size()) : -1);
    body += bytes.value_or("");
  }
  std::string entry;
  append_big_endian(entry, record.offset);
  append_big_endian(entry, static_cast<std::int32_t>(body.size() + 4));
  append_big_endian(entry, libdeflate_crc32(0, body.data(), body.size()));
  return entry + body;
}

// for_each_record forgives wrong deltas in a batch without holes, so they are checked here.
void expect_numbered_from_zero(const Batch& batch) {
  Scratch scratch;
  std::int64_t expected = 0;
  EXPECT_TRUE(for_each_raw_record(decompress(batch.codec, batch.payload.view(), scratch).value(), batch.record_count, 0,
                                  [&](const RawRecord& record) { return record.offset_delta == expected++; }));
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const OwnedRecord& record) {
  return out << ::testing::PrintToString(
             std::tie(record.offset, record.timestamp, record.key, record.value, record.headers));
}

OwnedRecord pick_record(std::int64_t offset) {
  return {.offset = offset,
          .timestamp = one_in(3) ? pick_int64() : 1'700'000'000'000 + pick(-500, 500),
          .key = pick_nullable(),
          .value = pick_nullable(),
          .headers = one_in(3) ? "\4\2k\2v\2k\1" : ""};  // k=v, then k=null.
}

Records plain_records(std::int64_t first_offset, int count, const std::string& value) {
  Records records(count, {.timestamp = 1000, .value = value});
  for (OwnedRecord& record : records) record.offset = first_offset++;
  return records;
}

Records renumbered(Records records) {
  for (std::int64_t offset = 0; OwnedRecord& record : records) record.offset = offset++;
  return records;
}

std::string v2_entry(BatchHeader header, const Records& records) {
  std::string encoded;
  for (const OwnedRecord& record : records) {
    std::string body(1, '\0');
    append_varint(body, wrapping_subtract(record.timestamp, header.base_timestamp));
    append_varint(body, record.offset - header.base_offset);
    for (const auto& bytes : {record.key, record.value}) {
      append_varint(body, bytes ? std::ssize(*bytes) : -1);
      body += bytes.value_or("");
    }
    body += record.headers.empty() ? "\0"s : record.headers;
    append_varint(encoded, std::ssize(body));
    encoded += body;
  }
  header.record_count = static_cast<std::int32_t>(records.size());
  const std::string payload = records.empty() ? "" : compress(header.codec, encoded);
  return std::string(std::string_view(encode_header(header, payload))) + payload;
}

std::string v2_entry(Codec codec, const Records& records) {
  return v2_entry({.base_offset = records.front().offset,
                   .codec = codec,
                   .last_offset_delta = static_cast<std::int32_t>(records.back().offset - records.front().offset),
                   .base_timestamp = records.front().timestamp,
                   .max_timestamp = std::ranges::max(records, {}, &OwnedRecord::timestamp).timestamp},
                  records);
}

std::string marker_entry(std::int64_t offset, std::int64_t producer_id, bool commit, std::int32_t leader_epoch) {
  return v2_entry({.base_offset = offset,
                   .leader_epoch = leader_epoch,
                   .transactional = true,
                   .control = true,
                   .producer = {.id = producer_id, .epoch = 0}},
                  {{.offset = offset, .key = "\0\0\0"s + (commit ? '\1' : '\0'), .value = std::string(6, '\0')}});
}

std::string legacy_entries(int magic, Codec codec, const Records& records,
                           std::optional<std::int64_t> log_append_time) {
  const int time_bit = log_append_time ? 0x08 : 0;
  const bool wrapped = codec != Codec::none;
  std::string messages;
  for (OwnedRecord record : records) {
    if (wrapped && magic == 1) record.offset -= records.front().offset;
    if (!wrapped) record.timestamp = log_append_time.value_or(record.timestamp);
    messages += legacy_message(magic, wrapped ? 0 : time_bit, record);
  }
  if (!wrapped) return messages;

  std::string packed = compress(codec, messages);
  if (magic == 0 && codec == Codec::lz4) packed[6] = static_cast<char>(~packed[6]);  // The header checksum.
  return legacy_message(magic, std::to_underlying(codec) | time_bit,
                        {.offset = records.back().offset, .timestamp = log_append_time.value_or(0), .value = packed});
}

Records produced(std::span<const Batch> batches) {
  Records records;
  for (const Batch& batch : batches) {
    EXPECT_GT(batch.record_count, 0);
    expect_numbered_from_zero(batch);
    std::string bytes(std::string_view(produce_header(batch, {.id = 1, .epoch = 2}, 3)));
    bytes += batch.payload.view();
    std::int64_t latest = std::numeric_limits<std::int64_t>::min();
    const Result<> read = for_each_record(LogReader(bytes).next().value(), [&](const Record& record) {
      latest = std::max(latest, record.timestamp);
      records.push_back({.offset = std::ssize(records),
                         .timestamp = record.timestamp,
                         .key = std::optional<std::string>(record.key),
                         .value = std::optional<std::string>(record.value),
                         .headers = std::string(record.headers)});
    });
    EXPECT_TRUE(read) << read.error().what;
    EXPECT_EQ(batch.max_timestamp, latest);
  }
  return records;
}

}  // namespace antipode::protocol
