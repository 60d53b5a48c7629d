#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "protocol/mirror_messages.h"
#include "protocol/reshape.h"

namespace antipode::protocol {

// Committed records at their source offsets plus a shift.
struct Placement {
  // A record over the size limit, or a batch that had to be unpacked and could not be.
  struct Misfit {
    SourceOffset from;
    SourceOffset to;
    std::size_t size = 0;
  };

  std::vector<AppendMirrorRequest::PlacedBatch> batches;
  std::optional<Misfit> misfit;  // Placing stopped here.
};

// A batch keeps its payload unless it has holes, and is then renumbered, or is too large, and is then halved.
[[nodiscard]] Placement place(const Committed& records, std::int64_t shift, std::size_t max_batch_bytes);

}  // namespace antipode::protocol
