#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "failover/findings.h"
#include "mirror/directions.h"

// Reads both sides of a flow, and proves them equal or says where they differ. It writes nothing.
namespace antipode::failover {

struct VerifyRequest {
  std::vector<std::string> topics;       // By either side's name. Empty for all.
  std::optional<std::int64_t> since_ms;  // Start at the first source record that is no older than this.
  Duration timeout{};                    // How long a running mirror may take to reach where the source ends now.
  std::function<void(const std::string&)> on_waiting;
  std::function<void(double done)> on_progress;  // From 0 to 1, a few times a second.
};

struct PartitionVerdict {
  BySide<std::string> cluster;
  BySide<cluster::Place> place;
  BySide<OffsetRange> read;
  Findings findings;
  std::vector<offsets::Incident> incidents;
  std::optional<Error> unreadable;

  [[nodiscard]] bool equal() const { return !unreadable && !findings.differ(); }
};

struct Verdict {
  std::vector<PartitionVerdict> partitions;
  std::vector<std::string> warnings;
};

// `directions` is not attached yet.
Task<Result<Verdict>> verify(mirror::Directions& directions, VerifyRequest request);

}  // namespace antipode::failover
