#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/ids.h"
#include "base/result.h"

// What becomes of one transactional id, as plain decisions. Errors carry Kafka's codes.
namespace antipode::broker {

inline constexpr std::int32_t max_transaction_timeout_ms = 15 * 60 * 1000;

struct Transaction {
  // The numbers are stored.
  enum class Phase : std::uint8_t { none, open, committing, aborting, committed, aborted };

  Producer producer;
  Producer predecessor;  // It asked to become `producer`, and may ask again if the answer was lost.
  Producer marker;       // Under which the markers are written, while it is ending.
  Phase phase = Phase::none;
  bool has_offsets = false;
  std::int32_t timeout_ms = 0;
  std::int64_t since_ms = 0;  // When it entered its phase.
  std::set<PartitionId> partitions;

  bool operator==(const Transaction&) const = default;
  [[nodiscard]] bool ending() const { return phase == Phase::committing || phase == Phase::aborting; }
  [[nodiscard]] bool overdue(std::int64_t now_ms) const {
    return phase == Phase::open && now_ms - since_ms > timeout_ms;
  }

  // InitProducerId. `claimed` is who the caller was, if anyone. `unused_id` is taken if the epochs have run out.
  Result<> initialise(Producer claimed, std::int32_t new_timeout_ms, std::int64_t unused_id, std::int64_t now_ms);
  // Shuts out the present producer, and aborts what it has open.
  void fence(std::int64_t unused_id, std::int64_t now_ms);
  Result<> add(Producer caller, std::span<const PartitionId> more, bool offsets, std::int64_t now_ms);
  Result<> end(Producer caller, bool commit, std::int64_t now_ms);
  // The markers are durable.
  void complete(std::int64_t now_ms);
  // Whether `caller` may now write to `partition`, or, without one, commit offsets.
  [[nodiscard]] Result<> check_write(Producer caller, std::optional<PartitionId> partition) const;
};

[[nodiscard]] std::string encode(const Transaction& transaction);
Result<Transaction> decode_transaction(std::string_view bytes);

}  // namespace antipode::broker
