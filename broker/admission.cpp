#include "broker/admission.h"

#include <fmt/format.h>

#include <algorithm>

#include "broker/refusal.h"
#include "protocol/compression.h"
#include "protocol/raw_records.h"

namespace antipode::broker {
namespace {

using protocol::BatchHeader;
using protocol::Codec;
using enum ErrorCode;

Result<> check_size(std::size_t size, const AdmissionRules& rules) {
  if (std::cmp_less_equal(size, rules.max_batch_bytes)) return {};
  return refuse(message_too_large,
                fmt::format("a batch of {} bytes is over the topic's limit of {}", size, rules.max_batch_bytes),
                "send smaller batches, or raise max.message.bytes");
}

Result<> check_header(const protocol::LogEntry& entry, std::size_t size, const AdmissionRules& rules) {
  const BatchHeader& header = entry.header;
  if (entry.magic != 2) return refuse(invalid_record, "only message format v2 is accepted", "upgrade the client");
  if (entry.bytes.size() != size) return refuse(invalid_record, "a request takes one batch for each partition");
  if (header.base_offset != 0) return refuse(invalid_record, "a produced batch must start at offset 0");
  if (header.control) return refuse(invalid_record, "clients may not write control batches");
  if (!header.dense()) return refuse(invalid_record, "the record count does not match the batch's offsets");
  if (header.producer.id >= 0 ? header.base_sequence < 0 : header.transactional) {
    return refuse(invalid_record, "the batch lacks a producer id or a sequence");
  }
  if (header.codec > Codec::zstd || (header.codec == Codec::zstd && !rules.allows_zstd)) {
    return refuse(unsupported_compression_type, "this version of Produce lacks the batch's compression type");
  }
  if (header.log_append_time && rules.log_append_time) {
    return refuse(invalid_timestamp, "a producer may not set LogAppendTime");
  }
  return check_size(size, rules);
}

// Tells whether there was a value rather than null.
bool skip_nullable(ByteReader& in) {
  const std::int64_t size = in.varint();
  if (size >= 0) in.bytes(size);
  return size >= 0;
}

// Skips a record's value and headers, which must be all that is left.
bool ends_well(ByteReader& in) {
  skip_nullable(in);
  std::int64_t headers = in.varint();
  for (; headers > 0 && in.ok(); --headers) {
    if (!skip_nullable(in)) return false;
    skip_nullable(in);
  }
  return headers == 0 && in.ok() && in.rest().empty();
}

bool is_timely(std::int64_t timestamp, const AdmissionRules& rules) {
  if (timestamp == -1 || rules.log_append_time) return true;
  return timestamp < rules.now_ms ? timestamp >= rules.now_ms - rules.max_past_ms
                                  : timestamp - rules.now_ms <= rules.max_future_ms;
}

// Gives the latest timestamp.
Result<std::int64_t> check_records(const BatchHeader& header, std::string_view records, const AdmissionRules& rules) {
  std::int64_t index = 0;
  std::int64_t latest = -1;
  bool keyless = false;
  bool untimely = false;
  const bool sound = protocol::for_each_raw_record(records, header.record_count, header.base_timestamp,
                                                   [&](const protocol::RawRecord& record) {
                                                     ByteReader in(record.content);
                                                     keyless = !skip_nullable(in) || keyless;
                                                     untimely = untimely || !is_timely(record.timestamp, rules);
                                                     latest = std::max(latest, record.timestamp);
                                                     return record.offset_delta == index++ && ends_well(in);
                                                   });
  if (!sound) return refuse(invalid_record, "the batch's records are malformed or misnumbered");
  if (keyless && rules.needs_keys) return refuse(invalid_record, "a compacted topic takes no record without a key");
  if (untimely) {
    return refuse(invalid_timestamp, "a record's timestamp is too far from the present",
                  "check the producer's clock, or raise message.timestamp.before.max.ms or .after.max.ms");
  }
  return latest;
}

Result<std::string_view> unpack(const protocol::LogEntry& entry, protocol::Scratch& scratch, std::size_t& allowance) {
  const std::string_view payload = entry.bytes.substr(protocol::batch_header_size);
  if (entry.header.codec == Codec::none) return payload;
  if (allowance == 0) {
    return refuse(message_too_large,
                  fmt::format("the request decompresses to more than the limit of {} bytes", max_request_decompressed),
                  "send smaller requests");
  }
  auto records = decompress(entry.header.codec, payload, scratch);
  allowance -= std::min(allowance, records ? records->size() : protocol::max_decompressed_size);
  if (!records) records.error().code = std::to_underlying(invalid_record);
  return records;
}

Result<> check_crc(std::string_view batch) {
  const auto entry = protocol::LogReader(batch).next();
  if (!entry) return refuse(corrupt_message, entry.error().what);
  return {};
}

Result<Admitted> admit_entry(Slice batch, const protocol::LogEntry& entry, const AdmissionRules& rules,
                             std::size_t& allowance) {
  protocol::Scratch scratch;
  const auto records = unpack(entry, scratch, allowance);
  const auto latest = records.and_then([&](auto bytes) { return check_records(entry.header, bytes, rules); });
  // Damage on the way is the likelier cause, and the client should then try again.
  if (!latest) return fail(check_crc(entry.bytes).error_or(latest.error()));

  BatchHeader header = entry.header;
  header.log_append_time = rules.log_append_time;
  header.max_timestamp = rules.log_append_time ? rules.now_ms : *latest;
  header.codec = rules.codec.value_or(header.codec);
  if (header.log_append_time == entry.header.log_append_time && header.max_timestamp == entry.header.max_timestamp &&
      header.codec == entry.header.codec) {
    return Admitted{.batch = std::move(batch), .header = header};
  }

  // A new CRC would hide damage.
  if (auto intact = check_crc(entry.bytes); !intact) return fail(std::move(intact.error()));
  const bool repack = header.codec != entry.header.codec;
  const std::string repacked = repack ? compress(header.codec, *records) : "";
  const std::string_view payload = repack ? repacked : entry.bytes.substr(protocol::batch_header_size);
  return check_size(protocol::batch_header_size + payload.size(), rules).transform([&] {
    std::string bytes(std::string_view(encode_header(header, payload)));
    bytes += payload;
    return Admitted{.batch = Slice(std::move(bytes)), .header = header};
  });
}

}  // namespace

Result<Admitted> admit(Slice batch, const AdmissionRules& rules, std::size_t& allowance) {
  if (batch.empty()) return refuse(invalid_record, "a request takes one batch for each partition");
  const auto entry = protocol::peek_entry(batch.view());
  if (!entry) return refuse(corrupt_message, entry.error().what);
  if (auto fine = check_header(*entry, batch.size(), rules); !fine) return fail(std::move(fine.error()));
  return admit_entry(std::move(batch), *entry, rules, allowance);
}

}  // namespace antipode::broker
