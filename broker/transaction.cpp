#include "broker/transaction.h"

#include <algorithm>
#include <limits>

#include "base/bytes.h"
#include "broker/refusal.h"

namespace antipode::broker {
namespace {

using enum ErrorCode;
using Phase = Transaction::Phase;

constexpr std::uint8_t format_version = 1;
// The one above is kept for the markers that fence it.
constexpr std::int16_t last_epoch = std::numeric_limits<std::int16_t>::max() - 1;

Result<> check_caller(const Transaction& transaction, Producer caller) {
  if (caller.id < 0 || caller.id != transaction.producer.id) {
    return refuse(invalid_producer_id_mapping, "the producer id does not belong to this transactional id");
  }
  if (caller.epoch != transaction.producer.epoch) {
    return refuse(producer_fenced, "a newer producer has this transactional id, or the transaction timed out");
  }
  return {};
}

}  // namespace

Result<> Transaction::initialise(Producer claimed, std::int32_t new_timeout_ms, std::int64_t unused_id,
                                 std::int64_t now_ms) {
  if (new_timeout_ms <= 0 || new_timeout_ms > max_transaction_timeout_ms) return refuse(invalid_transaction_timeout);
  if (ending()) return refuse(concurrent_transactions);
  if (claimed.id >= 0 && producer.id >= 0 && claimed != producer) {
    if (claimed != predecessor) return refuse(producer_fenced);
    return {};
  }
  fence(unused_id, now_ms);
  predecessor = claimed;
  timeout_ms = new_timeout_ms;
  return {};
}

void Transaction::fence(std::int64_t unused_id, std::int64_t now_ms) {
  marker = {.id = producer.id, .epoch = static_cast<std::int16_t>(producer.epoch + 1)};
  producer = producer.id < 0 || producer.epoch >= last_epoch ? Producer{.id = unused_id, .epoch = 0} : marker;
  predecessor = {};
  phase = phase == Phase::open ? Phase::aborting : Phase::none;
  since_ms = now_ms;
}

Result<> Transaction::add(Producer caller, std::span<const PartitionId> more, bool offsets, std::int64_t now_ms) {
  if (auto known = check_caller(*this, caller); !known) return known;
  if (ending()) return refuse(concurrent_transactions);
  if (std::exchange(phase, Phase::open) != Phase::open) since_ms = now_ms;
  partitions.insert(more.begin(), more.end());
  has_offsets = has_offsets || offsets;
  return {};
}

Result<> Transaction::end(Producer caller, bool commit, std::int64_t now_ms) {
  if (auto known = check_caller(*this, caller); !known) return known;
  const Phase wanted = commit ? Phase::committing : Phase::aborting;
  if (phase == wanted || phase == (commit ? Phase::committed : Phase::aborted)) return {};
  if (phase != Phase::open) return refuse(invalid_txn_state);
  phase = wanted;
  marker = producer;
  since_ms = now_ms;
  return {};
}

void Transaction::complete(std::int64_t now_ms) {
  phase = phase == Phase::committing ? Phase::committed : Phase::aborted;
  partitions.clear();
  has_offsets = false;
  since_ms = now_ms;
}

Result<> Transaction::check_write(Producer caller, std::optional<PartitionId> partition) const {
  if (auto known = check_caller(*this, caller); !known) {
    // Clients take this one as a reason to abort, and learn the rest when they do.
    if (code_of(known.error()) == producer_fenced) return refuse(invalid_producer_epoch, known.error().what);
    return known;
  }
  if (phase == Phase::open && (partition ? partitions.contains(*partition) : has_offsets)) return {};
  return refuse(invalid_txn_state, "the partition is not part of an open transaction");
}

std::string encode(const Transaction& transaction) {
  std::string bytes;
  append_big_endian(bytes, format_version);
  for (const Producer& each : {transaction.producer, transaction.predecessor, transaction.marker}) {
    append_big_endian(bytes, each.id);
    append_big_endian(bytes, each.epoch);
  }
  append_big_endian(bytes, std::to_underlying(transaction.phase));
  append_big_endian(bytes, static_cast<std::uint8_t>(transaction.has_offsets));
  append_big_endian(bytes, transaction.timeout_ms);
  append_big_endian(bytes, transaction.since_ms);
  for (const auto& [topic, partition] : transaction.partitions) {
    bytes.append(topic.bytes.begin(), topic.bytes.end());
    append_big_endian(bytes, partition);
  }
  return bytes;
}

Result<Transaction> decode_transaction(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.big_endian<std::uint8_t>() != format_version) in.reject();
  Transaction transaction;
  for (Producer* each : {&transaction.producer, &transaction.predecessor, &transaction.marker}) {
    *each = {.id = in.big_endian<std::int64_t>(), .epoch = in.big_endian<std::int16_t>()};
  }
  transaction.phase = Phase{in.big_endian<std::uint8_t>()};
  transaction.has_offsets = in.big_endian<std::uint8_t>() != 0;
  transaction.timeout_ms = in.big_endian<std::int32_t>();
  transaction.since_ms = in.big_endian<std::int64_t>();
  while (!in.rest().empty()) {
    PartitionId id;
    std::ranges::copy(in.bytes(id.topic.bytes.size()), id.topic.bytes.begin());
    id.partition = in.big_endian<std::int32_t>();
    transaction.partitions.insert(id);
  }
  if (in.ok() && transaction.phase <= Phase::aborted) return transaction;
  return fail("a stored transaction is in an unknown format", "run the release that wrote this data_dir");
}

}  // namespace antipode::broker
