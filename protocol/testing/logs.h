#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "protocol/batch.h"

// Writes logs as a broker stores them, without BatchBuilder, and reads batches as a target would.
namespace antipode::protocol {

inline constexpr std::array all_codecs{Codec::none, Codec::gzip, Codec::snappy, Codec::lz4, Codec::zstd};

struct OwnedRecord {
  std::int64_t offset = 0;
  std::int64_t timestamp = -1;
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::string headers;

  bool operator==(const OwnedRecord&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const OwnedRecord& record);
};
using Records = std::vector<OwnedRecord>;

OwnedRecord pick_record(std::int64_t offset);
Records plain_records(std::int64_t first_offset, int count, const std::string& value = "value");
Records renumbered(Records records);

// Sets `header.record_count`, and takes the rest of the header as it is.
std::string v2_entry(BatchHeader header, const Records& records);
// A v2 batch that spans exactly its records.
std::string v2_entry(Codec codec, const Records& records);
std::string marker_entry(std::int64_t offset, std::int64_t producer_id, bool commit, std::int32_t leader_epoch = -1);
// One message each, or one wrapper if there is a codec.
std::string legacy_entries(int magic, Codec codec, const Records& records,
                           std::optional<std::int64_t> log_append_time = {});

// The records of `batches`, numbered through from 0. It fails the test unless a broker would accept each batch.
Records produced(std::span<const Batch> batches);

}  // namespace antipode::protocol
