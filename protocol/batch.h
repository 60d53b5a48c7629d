#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "base/ids.h"
#include "base/result.h"

namespace antipode::protocol {

enum class Codec : std::uint8_t { none, gzip, snappy, lz4, zstd };

inline constexpr std::size_t batch_header_size = 61;

// The header of a record batch in message format v2, without its length and CRC.
struct BatchHeader {
  std::int64_t base_offset = 0;
  std::int32_t leader_epoch = -1;
  Codec codec = Codec::none;
  bool log_append_time = false;
  bool transactional = false;
  bool control = false;
  bool delete_horizon = false;
  std::int32_t last_offset_delta = 0;
  std::int64_t base_timestamp = -1;
  std::int64_t max_timestamp = -1;
  Producer producer;
  std::int32_t base_sequence = -1;
  std::int32_t record_count = 0;

  [[nodiscard]] std::int64_t end_offset() const { return base_offset + last_offset_delta + 1; }
  // Whether a record stands at each of its offsets.
  [[nodiscard]] bool dense() const { return record_count == std::int64_t{last_offset_delta} + 1; }
};

// Records that a target will accept as they are: numbered from 0 without holes, each with its own timestamp.
struct Batch {
  Codec codec = Codec::none;
  std::int32_t record_count = 0;
  std::int64_t base_timestamp = -1;
  std::int64_t max_timestamp = -1;
  Slice payload;  // What follows the header, still compressed.

  [[nodiscard]] std::size_t size() const { return batch_header_size + payload.size(); }
};

[[nodiscard]] std::uint32_t crc32c(std::string_view bytes, std::uint32_t so_far = 0);

// `bytes` must hold a whole v2 header. Nothing is checked.
[[nodiscard]] BatchHeader decode_header(std::string_view bytes);

// Any header, with its length and CRC, to go before `payload`.
[[nodiscard]] std::array<char, batch_header_size> encode_header(const BatchHeader& header, std::string_view payload);

// The header, with its CRC, that goes before `batch.payload` in a Produce request.
[[nodiscard]] std::array<char, batch_header_size> produce_header(const Batch& batch, Producer producer,
                                                                 std::int32_t sequence);

// One entry of a log: a v2 batch, or a v0 or v1 message. For the latter, `header` has only `codec`, and the entry's
// last offset as `base_offset`.
struct LogEntry {
  BatchHeader header;
  std::int8_t magic = 2;
  std::string_view bytes;  // The whole entry.
};

// The entry that starts `bytes`, if it is whole and its offsets are possible. Nothing else about it is checked.
Result<LogEntry> peek_entry(std::string_view bytes);

// Steps through the entries of a fetched record set. A cut-off last entry is ignored, as Kafka intends.
class LogReader {
 public:
  explicit LogReader(std::string_view record_set) : rest_(record_set) {}

  [[nodiscard]] bool done() const;
  // Requires !done(). Checks the entry's framing and CRC; after an error, done() holds.
  Result<LogEntry> next();
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace antipode::protocol
