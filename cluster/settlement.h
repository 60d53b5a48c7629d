#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "cluster/transport.h"
#include "offsets/progress.h"
#include "protocol/batch.h"

namespace antipode::cluster {

// A checkpoint's producer, where librdkafka has kept the real one to itself. With no producer at all, id -1, nothing
// after the checkpoint is ours.
inline constexpr Producer transactional_writer{.id = -2};  // What it wrote after the checkpoint was aborted.
inline constexpr Producer unfenced_writer{.id = -3};       // Any record after the checkpoint may be its own.

// Works out what the last tenure landed, from the batch headers between its checkpoint and a new marker. No I/O.
// It goes by sequences and offset ranges, never by record counts, since the target's cleaner may have been there.
class Settlement {
 public:
  // Call it before asking for the log's bounds: the checkpoint is then surely not ahead of them.
  Settlement(const offsets::Progress& progress, Opening opening, Uuid target_topic);

  void see_bounds(TargetOffset start, TargetOffset end);
  // The next offset to read.
  [[nodiscard]] TargetOffset position() const { return position_; }
  void see(const protocol::BatchHeader& header, bool abort_marker = false);
  void expect_marker(Producer fence) { fence_ = fence; }
  // In place of a marker, for a log that nobody can still be writing to, and that has been read to its end.
  void seal();

  [[nodiscard]] const std::optional<offsets::Problem>& problem() const { return problem_; }
  // The marker has been seen, so all before it is final.
  [[nodiscard]] bool sealed() const { return marker_.has_value(); }
  [[nodiscard]] bool saw_only_markers() const {
    return !problem_ && landings_.empty() && repeated_ == 0 && absent_ == 0;
  }
  // How many records an earlier tenure wrote after it had been fenced, or without a checkpoint to cover them.
  [[nodiscard]] std::int64_t repeated() const { return repeated_; }
  [[nodiscard]] std::optional<TargetOffset> first_stranger() const { return first_stranger_; }
  [[nodiscard]] Producer last_producer() const { return producer_; }
  // False if another worker has journalled progress meanwhile, which voids this.
  [[nodiscard]] bool based_on(const offsets::Progress& progress) const;

  // Confirms what landed, carries out the opening's remedy, and begins the new tenure.
  // Requires sealed(), based_on(), no problem, and that the journal was read to its end after the marker.
  void apply(offsets::Progress& progress, std::int64_t now_ms) const;

 private:
  struct Landing {
    TargetOffset target;
    std::int64_t count = 0;
  };

  void see_own(const protocol::BatchHeader& header);
  void see_marker(const protocol::BatchHeader& header, bool aborts);
  void see_stranger(TargetOffset at);
  void seal_at(TargetOffset marker);
  void report_loss(TargetOffset from, std::string message);

  Opening opening_;
  Uuid target_topic_;
  bool started_;
  bool recreated_;
  offsets::TenureRank rank_;
  Producer producer_;
  TargetOffset checkpoint_end_;

  TargetOffset position_;
  std::int64_t next_sequence_;
  TargetOffset own_end_;     // The end of the last tenure's last batch seen.
  std::int64_t absent_ = 0;  // Offsets since then that the log no longer holds.
  std::vector<Landing> landings_;
  std::int64_t repeated_ = 0;
  std::optional<TargetOffset> lost_from_;  // The user has accepted that the target lost its records from here on.
  std::optional<TargetOffset> first_stranger_;
  std::map<std::int64_t, TargetOffset> undecided_;  // Where open transactions start, by producer id.
  std::optional<Producer> fence_;
  std::optional<TargetOffset> marker_;
  std::optional<offsets::Problem> problem_;
};

}  // namespace antipode::cluster
