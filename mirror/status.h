#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"
#include "offsets/flow_state.h"

// Judges a flow from its state and from what was just seen of it. No I/O. A value that cannot be known is nothing.
namespace antipode::mirror {

struct Observations {
  struct Ends {
    SourceOffset end;
    SourceOffset stable_end;
  };
  std::int64_t now_ms = 0;
  bool worker_alive = false;
  std::map<PartitionId, Ends> ends;
  std::map<PartitionId, offsets::Notice> troubles;
  std::set<Uuid> deleted_topics;
  std::vector<offsets::Notice> problems;  // Of the flow as a whole.
  std::vector<std::string> warnings;
  std::optional<offsets::Heartbeat> report;  // The worker's latest.
};

struct PartitionStatus {
  TopicPartition at;
  std::string_view state;
  std::optional<std::int64_t> source_position;
  std::optional<std::int64_t> source_end;
  std::optional<std::int64_t> lag_records;
  std::optional<double> lag_seconds;
  std::optional<offsets::Notice> problem;
  bool healthy = true;
};

struct TopicStatus {
  std::string name;
  std::string target_name;
  std::string_view phase;
  bool source_deleted = false;
  bool backward = false;
  std::int64_t generation = 0;
};

struct GroupStatus {
  struct Missed {
    TopicPartition at;
    offsets::GroupRecord::Missed range;
  };
  std::string name;
  std::string_view state;
  std::string reason;
  std::optional<double> synced_seconds_ago;
  std::vector<Missed> missed;
};

struct IncidentStatus {
  TopicPartition at;
  offsets::Incident incident;
};

struct FlowStatus {
  bool healthy = true;
  bool worker_alive = false;
  std::optional<std::int64_t> lag_records;
  std::optional<double> lag_seconds;
  std::optional<std::int64_t> records_per_second;
  std::optional<double> catch_up_seconds;
  std::vector<offsets::Notice> problems;
  std::vector<std::string> warnings;
  std::vector<TopicStatus> topics;
  std::vector<PartitionStatus> partitions;
  std::vector<GroupStatus> groups;
  std::vector<IncidentStatus> incidents;
};

// Of one direction. It leaves out the topics that have been reversed.
[[nodiscard]] FlowStatus judge(const config::Flow& flow, const offsets::FlowState& state, const Observations& seen);
// Of a flow and its way back together, each topic in the direction that is in force.
[[nodiscard]] FlowStatus combine(FlowStatus forward, FlowStatus backward);

}  // namespace antipode::mirror
