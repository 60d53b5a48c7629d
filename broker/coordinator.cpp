#include "broker/coordinator.h"

#include <fmt/format.h>

#include "base/log.h"
#include "broker/mirror_api.h"
#include "broker/refusal.h"

namespace antipode::broker {
namespace {

using Phase = Transaction::Phase;

// The table has one row for the ids that may have been given out, and one for each transactional id.
constexpr auto reserved_row = "r";
constexpr char transaction_row = 't';
constexpr std::int64_t ids_per_reservation = 1000;
constexpr Duration patience = 5s;

// Clients know to try again after this one.
std::unexpected<Error> unavailable(const Error& cause) {
  return refuse(ErrorCode::coordinator_not_available, cause.what);
}

std::shared_ptr<storage::Log> log_of(const storage::Store& store, PartitionId id) {
  const storage::Topic* topic = store.find(id.topic);
  return topic == nullptr ? nullptr : store.log(topic->name, id.partition);
}

}  // namespace

Result<> Coordinator::recover() {
  const auto rows = table_.load();
  if (!rows) return fail(rows.error());
  for (const auto& [key, value] : *rows) {
    if (key == reserved_row) {
      unused_id_ = reserved_until_ = ByteReader(value).big_endian<std::int64_t>();
      continue;
    }
    auto transaction = decode_transaction(value);
    if (!transaction) return fail(transaction.error());
    transactions_.emplace(key.substr(1), std::move(*transaction));
  }
  if (const auto aborted = abort_strays(); !aborted) log::error("{}", aborted.error().what);
  for (const auto& [id, transaction] : transactions_) {
    if (transaction.phase == Phase::open) open_.insert(id);
    if (transaction.ending()) tasks_.spawn(finish(id));
  }
  tasks_.spawn(watch_clock());
  return {};
}

// A client that writes before AddPartitionsToTxn is answered may have its batch survive a crash that the addition does
// not. Nothing else would ever end that transaction.
Result<> Coordinator::abort_strays() {
  std::set<std::pair<std::int64_t, PartitionId>> expected;
  for (const auto& [id, transaction] : transactions_) {
    const Producer writer = transaction.ending() ? transaction.marker : transaction.producer;
    for (const PartitionId partition : transaction.partitions) expected.emplace(writer.id, partition);
  }
  for (const auto& [name, topic] : store_.topics()) {
    for (PartitionId at{.topic = topic.id}; at.partition < std::ssize(topic.partitions); ++at.partition) {
      storage::Log& log = *topic.partitions[at.partition];
      if (log.unavailable()) continue;
      for (const storage::OpenTransaction& open : log.open_transactions()) {
        if (expected.contains({open.producer.id, at})) continue;
        if (const auto marked = log.append_marker(open.producer, false); !marked) return fail(marked.error());
      }
    }
  }
  return {};
}

const Transaction& Coordinator::find(const std::string& id) const {
  static const Transaction unknown;
  const auto found = transactions_.find(id);
  return found == transactions_.end() ? unknown : found->second;
}

Result<> Coordinator::reserve_id() {
  if (unused_id_ < reserved_until_) return {};
  std::string value;
  append_big_endian(value, unused_id_ + ids_per_reservation);
  return table_.append({{reserved_row, value}}).transform([&] { reserved_until_ = unused_id_ + ids_per_reservation; });
}

Task<Result<Producer>> Coordinator::new_producer() {
  if (const auto reserved = reserve_id(); !reserved) co_return unavailable(reserved.error());
  const Producer producer{.id = unused_id_++, .epoch = 0};
  if (const auto synced = co_await table_.sync(); !synced) co_return unavailable(synced.error());
  co_return producer;
}

Result<> Coordinator::apply(const std::string& id, const Decide& decide) {
  Transaction next = find(id);
  if (auto decided = decide(next); !decided || next == find(id)) return decided;
  const bool takes_id = next.producer.id == unused_id_;
  auto saved = takes_id ? reserve_id() : Result<>();
  if (saved) saved = table_.append({{transaction_row + id, encode(next)}});
  if (!saved) return unavailable(saved.error());

  if (takes_id) ++unused_id_;
  if (next.phase == Phase::open) {
    open_.insert(id);
  } else {
    open_.erase(id);
  }
  const bool ending = next.ending();
  transactions_[id] = std::move(next);
  if (ending) tasks_.spawn(finish(id));
  return {};
}

Task<Result<Producer>> Coordinator::change(std::string id, Decide decide) {
  // Waiting here spares the client a round of CONCURRENT_TRANSACTIONS and its back-off.
  const auto settled = [&] { return !find(id).ending(); };
  co_await completed_.wait_for(patience, settled);
  if (const auto applied = apply(id, decide); !applied) co_return fail(applied.error());
  const Producer producer = find(id).producer;
  if (const auto synced = co_await table_.sync(); !synced) co_return unavailable(synced.error());
  const bool done = co_await completed_.wait_for(patience, settled);
  if (!done) co_return refuse(ErrorCode::concurrent_transactions);
  co_return producer;
}

Task<Result<Producer>> Coordinator::initialise(std::string id, Producer claimed, std::int32_t timeout_ms) {
  return change(std::move(id), [this, claimed, timeout_ms](Transaction& next) -> Result<> {
    if (next.producer.id < 0 && transactions_.size() >= max_transactional_ids) {
      log::warning("refusing a new transactional id, as there are {} already; reuse them", transactions_.size());
      return refuse(ErrorCode::policy_violation);
    }
    return next.initialise(claimed, timeout_ms, unused_id_, loop_.wall_ms());
  });
}

Task<Result<Producer>> Coordinator::add(std::string id, Producer caller, std::vector<PartitionId> partitions,
                                        bool offsets) {
  return change(std::move(id), [this, caller, partitions = std::move(partitions), offsets](Transaction& next) {
    return next.add(caller, partitions, offsets, loop_.wall_ms());
  });
}

Task<Result<Producer>> Coordinator::end(std::string id, Producer caller, bool commit) {
  return change(std::move(id),
                [this, caller, commit](Transaction& next) { return next.end(caller, commit, loop_.wall_ms()); });
}

Result<> Coordinator::check_write(const std::string& id, Producer caller, std::optional<PartitionId> partition) const {
  return find(id).check_write(caller, partition);
}

Task<Result<>> Coordinator::write_outcome(const Transaction& transaction, std::set<PartitionId>& unmarked) {
  if (auto decided = co_await table_.sync(); !decided) co_return decided;
  const bool commit = transaction.phase == Phase::committing;
  Result<> outcome;
  // One partition's trouble must not hold up the readers of the others.
  std::erase_if(unmarked, [&](PartitionId id) {
    const auto log = log_of(store_, id);
    // A mirror's offsets are its source's, so a transaction that wrote nothing there must take none.
    const auto its_own = [&](const auto& open) { return open.producer.id == transaction.marker.id; };
    const bool due = log && (check_open_to_clients(*store_.find(id.topic)) ||
                             std::ranges::any_of(log->open_transactions(), its_own));
    const auto marked = due ? log->append_marker(transaction.marker, commit) : storage::Appended{};
    // If the log has seen a later epoch, this is a repeat of a marker that landed.
    if (marked || code_of(marked.error()) == ErrorCode::invalid_producer_epoch) return true;
    outcome = fail(marked.error());
    return false;
  });
  if (transaction.has_offsets) {
    if (auto ended = co_await groups_.end_transaction(transaction.marker.id, commit); !ended) co_return ended;
  }
  for (const PartitionId id : transaction.partitions) {
    const auto log = log_of(store_, id);
    if (!log) continue;
    if (auto synced = co_await log->wait_durable(log->appended_offset()); !synced) co_return synced;
  }
  co_return outcome;
}

// Nothing else changes a transaction while it is ending.
Task<> Coordinator::finish(std::string id) {
  std::set<PartitionId> unmarked = find(id).partitions;
  for (bool warned = false;; warned = true) {
    auto outcome = co_await write_outcome(find(id), unmarked);
    if (outcome) {
      outcome = apply(id, [this](Transaction& next) {
        next.complete(loop_.wall_ms());
        return Result<>();
      });
    }
    if (outcome) break;
    if (!warned) log::warning("cannot finish the transaction of {:?} yet: {}", id, outcome.error().what);
    co_await loop_.sleep(1s);
  }
  completed_.notify();
}

Task<> Coordinator::watch_clock() {
  for (Time next_purge = loop_.now();;) {
    co_await loop_.sleep(1s);
    const std::int64_t now_ms = loop_.wall_ms();
    for (const std::string& id : std::vector(open_.begin(), open_.end())) {
      if (!find(id).overdue(now_ms)) continue;
      const auto fenced = apply(id, [&](Transaction& next) {
        next.fence(unused_id_, now_ms);
        return Result<>();
      });
      if (fenced) log::info("aborting the transaction of {:?}, which timed out", id);
    }
    if (loop_.now() < next_purge) continue;
    next_purge = loop_.now() + 1h;
    forget_unused();
  }
}

void Coordinator::forget_unused() {
  const std::int64_t horizon = loop_.wall_ms() - to_ms(transactional_id_life);
  Table::Changes erased;
  for (const auto& [id, transaction] : transactions_) {
    const bool idle = transaction.phase != Phase::open && !transaction.ending();
    if (idle && transaction.since_ms < horizon) erased.emplace(transaction_row + id, std::nullopt);
  }
  if (!table_.append(erased)) return;
  for (const auto& [row, nothing] : erased) transactions_.erase(row.substr(1));
}

}  // namespace antipode::broker
