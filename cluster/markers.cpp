#include "cluster/markers.h"

#include <algorithm>

#include "cluster/logs.h"
#include "protocol/batch.h"

namespace antipode::cluster {
namespace {

// Enough for a dozen markers, and little of the records that follow them.
constexpr std::int32_t glimpse_bytes = 1024;

void pass(Stretch& stretch, const LogPiece& piece) {
  for (protocol::LogReader reader(piece.records.view()); !reader.done() && !stretch.clear() && !stretch.blocked;) {
    const auto entry = reader.next();
    if (!entry) return;
    if (entry->header.control) {
      stretch.from = {std::max(stretch.from.value, entry->header.end_offset())};
    } else if (entry->header.base_offset >= stretch.to.value) {
      stretch.from = stretch.to;
    } else {
      stretch.blocked = true;
    }
  }
}

}  // namespace

Task<> pass_markers(Cluster& target, std::span<Stretch> stretches, Duration limit) {
  Backoff backoff;
  for (const Time deadline = target.loop().now() + limit; target.loop().now() < deadline;) {
    std::vector<Stretch*> reading;
    std::vector<Cursor> cursors;
    for (Stretch& stretch : stretches) {
      // A request can name a partition only once.
      if (stretch.clear() || stretch.blocked || (!cursors.empty() && cursors.back().place == stretch.place)) continue;
      reading.push_back(&stretch);
      cursors.push_back({stretch.place, stretch.from.value});
    }
    if (reading.empty()) co_return;
    const auto pieces = co_await read_logs(target, Purpose::takeover, cursors, 10ms, glimpse_bytes);
    for (std::size_t i = 0; i < reading.size(); ++i) {
      if (pieces[i]) pass(*reading[i], *pieces[i]);
    }
    if (std::ranges::all_of(pieces, &Result<LogPiece>::has_value)) continue;
    co_await backoff.wait(target.loop());
    co_await target.refresh();
  }
}

}  // namespace antipode::cluster
