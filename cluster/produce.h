#pragma once

#include <cstdint>

#include "cluster/metadata.h"
#include "net/connection.h"
#include "protocol/batch.h"
#include "protocol/log_messages.h"

namespace antipode::cluster {

// How long a leader may wait for its replicas.
inline constexpr Duration replication_time = 5s;

inline protocol::ProduceRequest blank_produce() { return {.acks = -1, .timeout_ms = to_ms(replication_time)}; }

// A request takes one batch per partition.
inline void add_batch(protocol::ProduceRequest& request, const Place& place, const protocol::Batch& batch,
                      Producer producer, std::int32_t sequence) {
  const auto header = protocol::produce_header(batch, producer, sequence);
  topic_entry(request.topic_data, place)
      .partition_data.push_back(
          {.index = place.id.partition, .records = {.head = {header.begin(), header.end()}, .body = batch.payload}});
}

}  // namespace antipode::cluster
