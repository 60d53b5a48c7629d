#include "cluster/remedy.h"

#include <algorithm>
#include <limits>

namespace antipode::cluster {

void apply_remedy(const Opening& opening, std::optional<TargetOffset> lost_from, offsets::Progress& progress) {
  using Kind = offsets::Problem::Kind;
  constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();
  offsets::Checkpoint& checkpoint = progress.checkpoint;
  if (lost_from) {
    // At a cut, what the target has lost counts as not having arrived.
    if (opening.remedy == offsets::Remedy::restart || opening.cutting) {
      const SourceOffset first_lost = progress.map.first_from(*lost_from).value_or(checkpoint.source.offset);
      checkpoint.source = {std::max(first_lost, opening.start)};
      if (first_lost < opening.start) checkpoint.exact_from = opening.start;  // The source has lost them too.
    }
    progress.map.cut({unbounded}, *lost_from);
    if (progress.map.empty()) checkpoint.exact_from = checkpoint.source.offset;
    progress.log_start = {};
  } else if (opening.overcomes(Kind::source_truncated)) {
    checkpoint.source = {std::min(checkpoint.source.offset, opening.overcome->from)};
    checkpoint.exact_from = std::min(checkpoint.exact_from, checkpoint.source.offset);
    progress.map.cut(checkpoint.source.offset, {unbounded});
  } else if (opening.overcomes(Kind::hidden_tombstone)) {
    checkpoint.holes_accepted_until = opening.overcome->to;
  } else if (opening.overcomes(Kind::source_expired) || opening.overcomes(Kind::source_corrupt) ||
             opening.overcomes(Kind::record_refused)) {
    checkpoint.source = {std::max(checkpoint.source.offset, opening.overcome->to)};
  }
}

}  // namespace antipode::cluster
