#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cluster/metadata.h"
#include "offsets/progress.h"
#include "offsets/records.h"
#include "protocol/reshape.h"

namespace antipode::cluster {

// Records for one partition of the target, handed to a producer together.
struct Parcel {
  Place target;
  protocol::Codec codec = protocol::Codec::none;
  std::size_t max_batch_bytes = 0;
  std::vector<protocol::Batch> batches;
  std::int64_t most_records = std::numeric_limits<std::int64_t>::max();  // Those after so many are left out.
};

// What became of a parcel, whose records count from 0.
struct Receipt {
  struct Landing {
    TargetOffset target;
    std::int64_t count = 0;
  };
  struct Refusal {
    std::int64_t first = 0;
    std::int64_t end = 0;
    std::string why;
    std::int64_t size = 0;
    bool by_broker = false;  // If so, any one of these records may be to blame.
  };

  std::int64_t sent = 0;
  std::vector<Landing> landings;
  std::optional<Refusal> refusal;
};

// One partition's part in one transaction: which source records went out, and where they landed. No I/O.
class Shipment {
 public:
  using Gap = std::pair<TargetOffset, TargetOffset>;

  // Among the source offsets of `doubt` is a record that the target refuses. It is halved until that one is alone, so
  // that all before it arrives.
  Shipment(const offsets::Checkpoint& checkpoint, SourceSpan doubt)
      : read_to_(checkpoint.source), began_at_(checkpoint.target_end), target_end_(began_at_), doubt_(doubt) {}

  // Moves the records into the parcel. Requires complete().
  void pack(std::vector<protocol::Committed> queued, Parcel& parcel);
  void on_receipt(const Receipt& receipt);

  // Whether all that was packed has landed. If not, reading must start again after the commit.
  [[nodiscard]] bool complete() const { return landed_ == packed_; }
  [[nodiscard]] bool has_landed() const { return landed_ > 0; }
  // Target offsets that the records were not given. Only markers may lie there.
  [[nodiscard]] std::vector<Gap> gaps() const;
  [[nodiscard]] SourceSpan doubt() const { return doubt_; }
  // Parks the partition, once the transaction has ended.
  [[nodiscard]] const std::optional<offsets::Problem>& problem() const { return problem_; }
  // Whether nothing comes before the refused record.
  [[nodiscard]] bool refused_first() const { return problem_ && problem_->from == source_of(0); }
  [[nodiscard]] bool may_commit() const { return !problem_ || problem_->kind != offsets::Problem::Kind::target_lost; }

  // Adds what journals `progress` as it will be after the commit. Requires that its map has no unsaved changes.
  void save(PartitionId id, const offsets::Progress& progress, std::int64_t now_ms, offsets::Entries& out) const;

 private:
  [[nodiscard]] SourceOffset source_of(std::int64_t index) const;
  [[nodiscard]] std::int64_t count_before(SourceOffset offset) const;
  void on_refusal(const Receipt::Refusal& refusal, bool alone);

  offsets::SourcePosition read_to_;
  TargetOffset began_at_;
  TargetOffset target_end_;
  SourceSpan doubt_;
  std::vector<offsets::Anchor> anchors_;
  std::vector<Receipt::Landing> landings_;
  std::int64_t packed_ = 0;
  std::int64_t landed_ = 0;
  std::optional<offsets::Problem> problem_;
};

}  // namespace antipode::cluster
