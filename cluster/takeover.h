#pragma once

#include <optional>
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
  std::optional<Error> error;  // Try again later.
  TargetOffset end;            // The log's, before the fence.

  [[nodiscard]] bool open() const { return !error && !settlement.problem(); }
};

// Fences many partitions at once and reads what their last tenures left.
class Takeover {
 public:
  Takeover(Cluster& target, Lease& lease, Fence& fence) : target_(target), lease_(lease), fence_(fence) {}

  // Reads each log from its checkpoint to its present end, and writes nothing.
  Task<> inspect(std::span<Claim> claims);
  // Leaves each claim with an error, or with a settlement that has a problem or is sealed. In the last two cases the
  // journal has been read to its end since.
  Task<> take(std::span<Claim> claims);

 private:
  Task<> fence(std::span<Claim> claims);
  Task<> scan(std::span<Claim> claims, bool until_marker);

  Cluster& target_;
  Lease& lease_;
  Fence& fence_;
};

}  // namespace antipode::cluster
