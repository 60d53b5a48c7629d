#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "protocol/batch.h"

// Decides whether a produced batch may enter a log, and in what form. No I/O.
namespace antipode::broker {

// For all batches of one request together, since decompressing holds up every other client.
inline constexpr std::size_t max_request_decompressed = std::size_t{1} << 30U;

struct AdmissionRules {
  std::int64_t now_ms = 0;
  std::int64_t max_batch_bytes = std::numeric_limits<std::int32_t>::max();
  std::int64_t max_past_ms = std::numeric_limits<std::int64_t>::max();
  std::int64_t max_future_ms = std::numeric_limits<std::int64_t>::max();
  bool log_append_time = false;
  bool needs_keys = false;
  bool allows_zstd = true;
  std::optional<protocol::Codec> codec;  // Otherwise the producer's stays.
};

struct Admitted {
  Slice batch;  // The producer's own bytes, whose CRC the log has yet to check, unless something had to change.
  protocol::BatchHeader header;
};

// Takes what it decompresses out of `allowance`. Errors carry the code that Kafka gives.
Result<Admitted> admit(Slice batch, const AdmissionRules& rules, std::size_t& allowance);

}  // namespace antipode::broker
