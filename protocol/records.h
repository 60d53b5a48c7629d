#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "protocol/batch.h"

// Reads and writes the records inside batches.
namespace antipode::protocol {

struct Record {
  std::int64_t offset = 0;
  std::int64_t timestamp = -1;
  std::optional<std::string_view> key;
  std::optional<std::string_view> value;
  std::string_view headers;  // Encoded, with their count; empty means none.

  bool operator==(const Record&) const = default;
};

// Visits an entry's records, in any message format, with the offsets and timestamps that a consumer would see. The
// views last for the one call. Offsets rise, and stay within the entry's. On an error, nothing has been visited.
Result<> for_each_record(const LogEntry& entry, const std::function<void(const Record&)>& visit);
// The same, with offsets from 0.
Result<> for_each_record(const Batch& batch, const std::function<void(const Record&)>& visit);

// Collects records into a batch, numbering them from 0 whatever their `offset`.
class BatchBuilder {
 public:
  explicit BatchBuilder(Codec codec) : batch_{.codec = codec} {}

  void add(const Record& record);
  // `content` is a record's key, value and headers, already encoded. With `offset_delta`, the batch may have holes.
  void add_encoded(std::int64_t timestamp, std::string_view content, std::optional<std::int64_t> offset_delta = {});

  [[nodiscard]] std::size_t uncompressed_size() const { return records_.size(); }
  [[nodiscard]] std::int32_t record_count() const { return batch_.record_count; }

  void reserve(std::size_t uncompressed_size) { records_.reserve(uncompressed_size); }
  void set_codec(Codec codec) { batch_.codec = codec; }
  [[nodiscard]] Codec codec() const { return batch_.codec; }

  struct Mark {
    std::size_t size = 0;
    std::int32_t record_count = 0;
    std::int64_t max_timestamp = -1;
  };
  [[nodiscard]] Mark mark() const {
    return {.size = records_.size(), .record_count = batch_.record_count, .max_timestamp = batch_.max_timestamp};
  }
  // Takes back the records added since `mark`.
  void rewind(const Mark& mark);

  // Compresses the records, and leaves the builder empty and ready for more.
  Batch finish();

 private:
  void begin_record(std::int64_t timestamp, std::size_t content_size, std::int64_t offset_delta);

  Batch batch_;
  std::string records_;
};

}  // namespace antipode::protocol
