#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "cluster/cluster.h"
#include "offsets/entry.h"
#include "protocol/batch.h"

namespace antipode::cluster {

// Appends to a journal in order, with one batch in flight, and as an idempotent producer where the cluster has those.
class JournalWriter {
 public:
  using Ticket = std::uint64_t;

  JournalWriter(Cluster& cluster, Place place);

  // Entries appended together land together, unless they take more than 4 MB.
  Ticket append(offsets::Entries entries);
  // Gives an offset past the entries. It retries for as long as that can help; after a failure, all fails.
  Task<Result<std::int64_t>> written(Ticket ticket);
  // Known after the first write.
  [[nodiscard]] bool idempotent() const { return producer_.id >= 0; }
  // Why the write in progress is being retried.
  [[nodiscard]] const std::optional<Error>& trouble() const { return trouble_; }

 private:
  Task<> run();
  protocol::Batch take_batch();
  Task<Result<std::int64_t>> try_write(const protocol::Batch& batch);

  Cluster& cluster_;
  Place place_;
  std::deque<offsets::Entries> queue_;
  Ticket appended_ = 0;
  Ticket written_ = 0;
  std::int64_t end_offset_ = 0;
  Producer producer_;
  std::int32_t sequence_ = 0;
  std::optional<Error> trouble_;
  bool failed_ = false;
  Signal queued_;
  Signal progressed_;
  TaskGroup tasks_;
};

}  // namespace antipode::cluster
