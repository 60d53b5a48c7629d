#pragma once

#include <map>
#include <memory>
#include <string>

#include "cluster/journal.h"
#include "mirror/topic_plan.h"

namespace antipode::mirror {

// Reads the journals of the flows that write into a cluster.
class OriginReader {
 public:
  explicit OriginReader(cluster::Cluster& cluster) : cluster_(cluster) {}

  // Reads the journals that the cluster's metadata lists to their ends. Fails only where trying again may help.
  Task<Result<Origins>> read();

 private:
  Task<Result<>> catch_up(const std::string& topic);

  cluster::Cluster& cluster_;
  std::map<std::string, std::unique_ptr<cluster::Journal>> journals_;
};

}  // namespace antipode::mirror
