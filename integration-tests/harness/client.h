#pragma once

// What the harness's own files share of librdkafka.

#include <librdkafka/rdkafka.h>

#include <memory>
#include <string>
#include <string_view>

#include "integration-tests/harness/record.h"
#include "integration-tests/harness/wait.h"

namespace antipode::harness {

template <auto destroy>
struct Destroyer {
  void operator()(auto* object) const { destroy(object); }
};
template <class T, auto destroy>
using Owned = std::unique_ptr<T, Destroyer<destroy>>;

using Client = Owned<rd_kafka_t, rd_kafka_destroy>;
using Queue = Owned<rd_kafka_queue_t, rd_kafka_queue_destroy>;
using Event = Owned<rd_kafka_event_t, rd_kafka_event_destroy>;
using PartitionList = Owned<rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy>;

inline constexpr int patience_ms = static_cast<int>(patience.count());

// `events` is a mask of RD_KAFKA_EVENT_ values to deliver on the main queue.
[[nodiscard]] Client make_client(rd_kafka_type_t type, const std::string& bootstrap, Properties properties = {},
                                 int events = 0);

// Both throw on an error. The second destroys it.
void check(rd_kafka_resp_err_t code, std::string_view doing);
void check(rd_kafka_error_t* error, std::string_view doing);

}  // namespace antipode::harness
