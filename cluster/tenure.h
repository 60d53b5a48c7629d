#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "offsets/progress.h"
#include "offsets/records.h"
#include "protocol/reshape.h"

namespace antipode::cluster {

// Decides what one worker may send to one partition, from its fence until it is in doubt. No I/O.
//
// A batch whose fate is unknown is never sent again: the tenure ends, and the next one reads what landed.
class Tenure {
 public:
  static constexpr std::size_t max_in_flight = 8;

  struct Send {
    protocol::Batch batch;
    Producer producer;
    std::int32_t sequence = 0;
  };
  // The tenure is over. Without a problem, start another.
  struct End {
    std::optional<offsets::Problem> problem;
  };
  using Step = std::variant<std::monostate, Send, End>;

  // `progress` has just begun this tenure, and must outlive it.
  Tenure(offsets::Progress& progress, std::int64_t producer_expiry_ms, std::int64_t now_ms);

  void append(protocol::Committed records, std::int64_t now_ms);
  Step next(std::size_t max_batch_bytes, std::int64_t now_ms);
  // The broker's answer to the oldest batch in flight: where it landed, or why not.
  std::optional<End> on_reply(const Result<TargetOffset>& reply, std::int64_t now_ms);

  // Whether records wait until a checkpoint says which source offsets they are.
  [[nodiscard]] bool needs_checkpoint() const { return journalled_ < appended_ && journalled_ < coverage(); }
  // What a checkpoint taken now would cover. Pass it back once the journal has acknowledged that checkpoint.
  [[nodiscard]] std::int64_t coverage() const;
  void on_journalled(std::int64_t coverage);

  [[nodiscard]] std::size_t unsent_bytes() const { return unsent_bytes_; }
  [[nodiscard]] bool in_flight() const { return !in_flight_.empty(); }
  [[nodiscard]] bool drained() const { return progress_.checkpoint.landed == appended_; }
  // False once another worker's checkpoint has replaced ours.
  [[nodiscard]] bool current() const { return progress_.tenure == rank_; }

 private:
  [[nodiscard]] bool warm(std::int64_t timestamp, std::int64_t now_ms) const;
  [[nodiscard]] bool may_join_flight(std::int64_t now_ms) const;
  void merge_small(std::size_t max_batch_bytes);
  std::optional<End> halve_first(const std::string& refusal);
  std::optional<End> on_refusal(const Error& error);
  protocol::Batch take_first();
  void put_first(protocol::Batch batch);
  void note_if_drained(std::int64_t now_ms);

  offsets::Progress& progress_;
  offsets::TenureRank rank_;
  std::int64_t warm_for_ms_;
  std::int64_t last_landed_timestamp_;
  offsets::SourcePosition read_to_;

  // Counts of the tenure's records, which are also their sequence numbers.
  std::int64_t appended_ = 0;
  std::int64_t journalled_ = 0;
  std::int64_t sent_ = 0;
  std::int64_t unmergeable_ = 0;  // Batches before this were split, and must stay so.

  std::vector<protocol::Batch> unsent_;  // From `first_unsent_` on.
  std::size_t first_unsent_ = 0;
  std::size_t unsent_bytes_ = 0;
  std::vector<protocol::Batch> in_flight_;
  std::size_t refused_ = 0;  // How many at the front of `in_flight_` are known not to have landed.
  std::string refusal_;      // Why the first of them did not.
};

}  // namespace antipode::cluster
