#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "cluster/cluster.h"

// Questions to the leaders of many partitions at once. Answers come in the order asked.
namespace antipode::cluster {

// Which offset of a log is meant.
struct OffsetQuery {
  std::int64_t timestamp = -1;
  bool committed_only = false;

  static constexpr OffsetQuery start() { return {.timestamp = -2}; }
  static constexpr OffsetQuery end() { return {}; }
  // Where the first open transaction starts, or else the end.
  static constexpr OffsetQuery stable_end() { return {.committed_only = true}; }
  // The first record at or after a time; -1 if there is none.
  static constexpr OffsetQuery at(std::int64_t time_ms) { return {.timestamp = time_ms, .committed_only = true}; }
};

using Offsets = std::vector<Result<std::int64_t>>;

// A broker that is silent for `limit` fails its own partitions only.
Task<Offsets> list_offsets(Cluster& cluster, std::span<const Place> places, OffsetQuery query,
                           Duration limit = net::Connection::patience);

struct Cursor {
  Place place;
  std::int64_t offset = 0;
};

struct EpochCursor {
  Place place;
  std::int32_t leader_epoch = 0;
};
// Where the log's records of that leader epoch and earlier ones end; -1 if it has never had so late an epoch.
Task<Offsets> epoch_ends(Cluster& cluster, std::span<const EpochCursor> cursors);

struct LogPiece {
  Slice records;  // May be empty, even short of the end, if other partitions filled the response.
  std::int64_t end = 0;
};

// One fetch from each leader, uncommitted records included, waiting for `hold` at most if there are none.
Task<std::vector<Result<LogPiece>>> read_logs(Cluster& cluster, Purpose purpose, std::span<const Cursor> cursors,
                                              Duration hold, std::int32_t partition_bytes = 4 << 20);

}  // namespace antipode::cluster
