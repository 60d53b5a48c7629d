#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string_view>
#include <vector>

#include "cluster/metadata.h"
#include "offsets/progress.h"
#include "protocol/log_messages.h"

namespace antipode::cluster {

// Builds one connection's fetches so that each names only what changed, and an idle partition costs nothing. No I/O.
class FetchSession {
 public:
  struct Asked {
    PartitionId id;
    SourceOffset offset;
  };

  void want(const Place& place, std::int32_t leader_epoch, offsets::SourcePosition position);
  void drop(PartitionId id);
  [[nodiscard]] std::size_t wanted() const { return wanted_; }

  // Fills in the session and the partitions. Follow each with `on_response` or `reset`.
  void build(protocol::FetchRequest& request, std::int32_t partition_max_bytes);
  // What the last request asked of a partition in its response.
  [[nodiscard]] std::optional<Asked> asked(std::string_view topic, Uuid topic_id, std::int32_t partition);
  void on_response(std::int32_t session_id);
  // The broker's side of the session is lost or in doubt.
  void reset() { id_ = 0; }

 private:
  struct Entry {
    Place place;
    std::int32_t leader_epoch = -1;
    offsets::SourcePosition position;
    bool wanted = false;
    std::optional<SourceOffset> sent;  // The broker's session holds the partition at this offset.
  };

  std::vector<Entry*> restart();

  ByPlace<Entry> entries_;
  std::set<PartitionId> changed_;
  std::size_t wanted_ = 0;
  std::int32_t id_ = 0;  // 0 without a session.
  std::int32_t epoch_ = 0;
  std::size_t restarts_ = 0;
  bool renamed_ = false;  // A name has come to mean another topic, which a session cannot follow.
};

}  // namespace antipode::cluster
