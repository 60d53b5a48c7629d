#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/cluster.h"

namespace antipode::cluster {

// Talks to the coordinator of a flow's transactional id. No data is ever written in a transaction: an empty one is
// committed for its markers, which shut out older epochs on the partitions that it names.
class Fence {
 public:
  using Refusals = std::map<TopicPartition, Error>;

  Fence(Cluster& target, std::string transactional_id)
      : target_(target), transactional_id_(std::move(transactional_id)) {}

  // This shuts out nobody yet. It also keeps the coordinator from forgetting the id.
  Task<Result<Producer>> next_epoch();
  // Has markers written; they may land after this returns. If some partitions are refused, none gets a marker.
  Task<Result<Refusals>> mark(Producer producer, const std::vector<Place>& places, bool commit = true);

 private:
  template <class Request>
  Task<Result<typename Request::Response>> call(Request request);

  Cluster& target_;
  std::string transactional_id_;
  std::optional<Address> coordinator_;
};

}  // namespace antipode::cluster
