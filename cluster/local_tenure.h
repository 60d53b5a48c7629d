#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "cluster/transport.h"
#include "protocol/mirror_messages.h"

namespace antipode::cluster {

// Decides what one opening of a partition in local logs writes. No I/O.
//
// Each source offset has its target offset, at a fixed distance: none, unless the log already reached further than the
// source position. So sequences count offsets, gaps included, and the log's end says how much has landed. The rank's
// `marker` is where the log ended at the opening.
class LocalTenure {
 public:
  struct Step {
    protocol::AppendMirrorRequest request;    // Without its addressee.
    bool needs_checkpoint = false;            // It has a new leader epoch, which the log will not show after a crash.
    std::optional<offsets::Problem> problem;  // It parks once the request has landed.
  };

  // Why no tenure can begin on this log.
  static std::optional<offsets::Problem> obstacle(const offsets::Progress& progress, const Opening& opening, Uuid topic,
                                                  const protocol::MirrorResponse& log);

  // Confirms what the last tenure landed, and ends the mirror there. Gives the offset of a stranger's first record.
  static std::optional<TargetOffset> cut(offsets::Progress& progress, Opening opening, Uuid topic,
                                         const protocol::MirrorResponse& log, std::int64_t now_ms);

  // Confirms what the last tenure landed, and carries out the remedy. Journal `progress` before the first request.
  LocalTenure(offsets::Progress& progress, const Opening& opening, Uuid topic, TargetOffset log_end,
              std::int64_t now_ms);

  // Requires !stopped().
  Step append(const protocol::Committed& records, std::size_t max_batch_bytes);
  void confirm(TargetOffset log_end, std::int64_t now_ms);
  [[nodiscard]] bool stopped() const { return stopped_; }

 private:
  void note_epoch(offsets::SourcePosition at);

  offsets::Progress& progress_;
  std::int64_t shift_ = 0;
  TargetOffset sent_to_;
  bool stopped_ = false;
};

}  // namespace antipode::cluster
