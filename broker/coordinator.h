#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "broker/group_service.h"
#include "broker/table.h"
#include "broker/transaction.h"
#include "storage/store.h"

namespace antipode::broker {

inline constexpr Duration transactional_id_life = 7 * 24h;
inline constexpr std::size_t max_transactional_ids = 1'000'000;

// Hands out producer ids and carries transactions through. A decision is durable before anyone hears of it or a marker
// follows from it, so a restart can finish what was begun. Errors carry Kafka's codes; any task may be cancelled.
class Coordinator {
 public:
  Coordinator(Loop& loop, storage::Store& store, Table& table, GroupService& groups)
      : loop_(loop), store_(store), table_(table), groups_(groups), completed_(loop), tasks_(loop) {}

  // Call it once, first.
  Result<> recover();

  // An id is never given twice.
  Task<Result<Producer>> new_producer();
  Task<Result<Producer>> initialise(std::string id, Producer claimed, std::int32_t timeout_ms);
  Task<Result<Producer>> add(std::string id, Producer caller, std::vector<PartitionId> partitions, bool offsets);
  // Succeeds once the markers are durable, so readers then see the outcome.
  Task<Result<Producer>> end(std::string id, Producer caller, bool commit);
  // See Transaction::check_write. Write with no wait in between.
  [[nodiscard]] Result<> check_write(const std::string& id, Producer caller,
                                     std::optional<PartitionId> partition) const;

 private:
  using Decide = std::function<Result<>(Transaction&)>;

  [[nodiscard]] const Transaction& find(const std::string& id) const;
  Task<Result<Producer>> change(std::string id, Decide decide);
  Result<> apply(const std::string& id, const Decide& decide);
  Result<> reserve_id();
  Task<> finish(std::string id);
  Task<Result<>> write_outcome(const Transaction& transaction, std::set<PartitionId>& unmarked);
  Result<> abort_strays();
  Task<> watch_clock();
  void forget_unused();

  Loop& loop_;
  storage::Store& store_;
  Table& table_;
  GroupService& groups_;
  std::map<std::string, Transaction> transactions_;
  std::set<std::string> open_;
  std::int64_t unused_id_ = 0;
  std::int64_t reserved_until_ = 0;
  Signal completed_;
  TaskGroup tasks_;
};

}  // namespace antipode::broker
