#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "protocol/batch.h"
#include "storage/log.h"

namespace antipode::storage {

// A batch that holds one transaction marker.
[[nodiscard]] std::string encode_marker(Producer producer, bool commit, std::int32_t coordinator_epoch,
                                        std::int64_t timestamp);

// What one log knows of its producers and their transactions. Does no I/O.
class Producers {
 public:
  // Refuses a batch that breaks Kafka's rules. For a repeat, gives the offsets that it got the first time.
  [[nodiscard]] Result<std::optional<Appended>> check(const protocol::BatchHeader& header) const;
  // Notes a batch that is in the log. `now_ms` is the clock's time, never the records'.
  void add(const protocol::LogEntry& entry, std::int64_t now_ms);

  // The first offset that is undecided, counting only markers before `durable_end`, which never falls.
  [[nodiscard]] std::int64_t stable_offset(std::int64_t durable_end) const;
  void note_durable(std::int64_t durable_end);
  [[nodiscard]] std::vector<OpenTransaction> open_transactions() const;
  // Those that may have records from `from` up to `to`.
  [[nodiscard]] std::vector<AbortedTransaction> aborted(std::int64_t from, std::int64_t to) const;

  void forget_aborted_before(std::int64_t marker_offset);
  // Spares producers with an open transaction.
  void forget_idle_since(std::int64_t wall_ms);
  // Call after decoding.
  void restore();

  static void describe(auto& self, auto& field) { field(self.producers_, self.aborted_, self.longest_aborted_); }

 private:
  struct Sent {
    std::int32_t sequence = 0;
    std::int32_t last_offset_delta = 0;
    std::int64_t base_offset = 0;

    static void describe(auto& self, auto& field) { field(self.sequence, self.last_offset_delta, self.base_offset); }
  };
  struct State {
    std::int16_t epoch = -1;
    std::int64_t seen_ms = 0;
    std::int64_t open_from = -1;  // The first offset of its open transaction.
    std::vector<Sent> recent;

    static void describe(auto& self, auto& field) { field(self.epoch, self.seen_ms, self.open_from, self.recent); }
  };
  struct Ended : AbortedTransaction {
    static void describe(auto& self, auto& field) { field(self.producer_id, self.first_offset, self.marker_offset); }
  };

  void end_transaction(State& state, const protocol::LogEntry& marker);

  std::map<std::int64_t, State> producers_;
  std::vector<Ended> aborted_;                 // By marker offset.
  std::int64_t longest_aborted_ = 0;           // In offsets. It bounds a search.
  std::map<std::int64_t, std::int64_t> open_;  // First offset to producer id.
  std::vector<Ended> ending_;                  // Their markers are not durable yet.
};

}  // namespace antipode::storage
