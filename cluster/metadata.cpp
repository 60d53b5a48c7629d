#include "cluster/metadata.h"

#include <fmt/format.h>

namespace antipode::cluster {

const TopicInfo* Metadata::topic(std::string_view name) const {
  const auto found = topics.find(name);
  return found == topics.end() ? nullptr : &found->second;
}

Result<Leader> Metadata::leader(const Place& place) const {
  const auto unavailable = [&](std::string_view why) {
    return fail(Error{.what = fmt::format("{} {}", place, why), .outcome = Outcome::retryable});
  };
  const TopicInfo* info = topic(place.topic);
  if (info == nullptr || std::cmp_greater_equal(place.id.partition, info->partitions.size())) {
    return unavailable("is not listed by the cluster");
  }
  if (info->id != place.id.topic) return unavailable("belongs to a topic that was created again");
  const PartitionInfo& partition = info->partitions[place.id.partition];
  const auto broker = brokers.find(partition.leader);
  if (broker == brokers.end()) return unavailable("has no leader");
  return Leader{broker->second, partition};
}

}  // namespace antipode::cluster
