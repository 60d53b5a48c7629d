#pragma once

#include <map>
#include <string>
#include <vector>

#include "cluster/topic_admin.h"
#include "mirror/flow.h"

// The requests that prepare mirrors, which the worker makes and `check` rehearses. Topics go by their source names.
namespace antipode::mirror {

// `sample` is a topic on the target, whose settings show which keys that version of Kafka knows; it may be missing.
Task<cluster::ByTopic<>> create_mirrors(Flow& flow, std::vector<std::string> topics, std::string sample, bool rehearse);

// Whether each of these topics on the target has no records. By target name.
Task<cluster::ByTopic<bool>> find_empty(cluster::Cluster& target, std::vector<std::string> topics);

[[nodiscard]] offsets::Problem holds_foreign_data(const std::string& target_topic);

[[nodiscard]] offsets::Notice filter_on_compacted(const std::string& topic);

// Positions that groups had in a topic on the target before it became a mirror are ours to replace. By target name.
Task<Result<offsets::Entries>> baseline_claims(Flow& flow, std::map<std::string, Uuid> mirrors);

// What `start` means for the partitions that exist now, followed by the record that marks the flow as started.
Task<Result<offsets::Entries>> first_start(Flow& flow);

// Every partition of a topic, if the cluster's metadata lists it.
[[nodiscard]] std::vector<cluster::Place> places_of(const cluster::Cluster& cluster, const std::string& topic);

}  // namespace antipode::mirror
