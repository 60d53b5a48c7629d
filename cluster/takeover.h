#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "cluster/fence.h"
#include "cluster/lease.h"
#include "cluster/settlement.h"

namespace antipode::cluster {

// One attempt to take one partition.
struct Claim {
  PartitionId id;  // On the source.
  Place target;
  std::int32_t min_in_sync = 1;
  Settlement settlement;
  bool fenced = true;          // Whether it gets a marker.
  std::optional<Error> error;  // Try again later.
  TargetOffset end;            // The log's, before the fence.

  [[nodiscard]] bool open() const { return !error && !settlement.problem(); }
  // Begins the new tenure in `progress`, and gives what must be journalled together with its first checkpoint.
  [[nodiscard]] offsets::Entries begin(const Opening& opening, offsets::Progress& progress,
                                       const offsets::FlowState& state, std::int64_t now_ms) const;
};

// Fences many partitions at once and reads what their last tenures left.
class Takeover {
 public:
  Takeover(Cluster& target, Journal& journal, Lease& lease, Fence& fence)
      : target_(target), journal_(journal), lease_(lease), fence_(fence) {}

  // Shuts out the other librdkafka pools, and journals the ids of the caller's own, so that it can be shut out in turn.
  Task<Result<>> enlist(std::vector<std::string> transactional_ids);

  // Call it before making claims: a pool's last commit may still be under way.
  Task<Result<>> shut_out_pools();

  // Reads each log from its checkpoint to its present end, and writes nothing.
  Task<> inspect(std::span<Claim> claims);
  // Leaves each claim with an error, or with a settlement that has a problem or is sealed. In the last two cases the
  // journal has been read to its end since.
  Task<> take(std::span<Claim> claims);

 private:
  Task<std::map<Claim*, TargetOffset>> find_stuck(std::span<Claim> claims);
  Task<Result<>> end_stuck(std::span<Claim> claims);
  Task<> fence(std::span<Claim> claims);
  Task<> scan(std::span<Claim> claims, bool until_marker);

  Cluster& target_;
  Journal& journal_;
  Lease& lease_;
  Fence& fence_;
  std::optional<std::uint64_t> own_pool_;
  std::set<std::string> pool_ids_;               // Ours, and those that we have shut out.
  std::map<PartitionId, TargetOffset> unstuck_;  // Where `end_stuck` has tried.
};

}  // namespace antipode::cluster
