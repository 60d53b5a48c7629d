#include "failover/known_ends.h"

#include <algorithm>

#include "cluster/logs.h"
#include "failover/selection.h"

namespace antipode::failover {
namespace {

constexpr Duration source_patience = 1s;

KnownEnds journalled_ends(const offsets::FlowState& state) {
  KnownEnds known;
  const auto* leader = state.leader();
  const std::int64_t surveyed_ms = leader != nullptr ? leader->second.surveyed_ms : 0;
  for (const auto& [id, stored] : state.ends) known[id] = {stored.end, std::max(surveyed_ms, stored.behind_since_ms)};
  // A group may have read further than the last survey saw.
  for (const auto& [group, record] : state.groups) {
    for (const auto& [id, position] : record.positions) {
      const auto found = known.find(id);
      if (found != known.end() && record.gone_since_ms == 0)
        found->second.end = std::max(found->second.end, position.offset);
    }
  }
  return known;
}

}  // namespace

Task<KnownEnds> known_ends(mirror::Flow& flow, std::vector<PartitionId> partitions) {
  KnownEnds known = journalled_ends(flow.state());
  if (flow.source_away()) co_return known;
  const std::int64_t asked_ms = flow.loop().wall_ms();
  const auto places = source_places(flow.state(), partitions);
  const auto ends = co_await list_offsets(flow.source(), places, cluster::OffsetQuery::end(), source_patience);
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (ends[i]) known[partitions[i]] = {{*ends[i]}, asked_ms};
  }
  co_return known;
}

}  // namespace antipode::failover
