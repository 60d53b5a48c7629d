#pragma once

#include <cstdint>
#include <span>

#include "protocol/cluster_messages.h"
#include "storage/settings.h"

// What administrators may ask of topics on a single node. No I/O; errors carry Kafka's codes.
namespace antipode::broker {

struct NewTopic {
  std::int32_t partitions = 1;
  storage::Settings settings;
};

Result<NewTopic> plan_topic(const protocol::CreateTopicsRequest::Topic& asked);
Result<> check_growth(const protocol::CreatePartitionsRequest::Topic& asked, std::int32_t present);

// Both leave alone any key that is not one of Kafka's: those are the node's own.
Result<storage::Settings> replace_settings(storage::Settings own,
                                           std::span<const protocol::CreateTopicsRequest::Config> wanted);
Result<storage::Settings> edit_settings(storage::Settings own, const storage::Settings& defaults,
                                        std::span<const protocol::IncrementalAlterConfigsRequest::Config> edits);

}  // namespace antipode::broker
