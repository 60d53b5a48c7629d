#include "benchmarks/end_offsets.h"

#include <span>

#include "benchmarks/workload.h"

namespace antipode::benchmarks {

EndOffsets::EndOffsets(const harness::KafkaCluster& cluster, std::string topic)
    : cluster_(cluster),
      topic_(std::move(topic)),
      client_(harness::make_client(RD_KAFKA_CONSUMER, cluster.bootstrap(), {{"isolation.level", "read_uncommitted"}})) {
}

std::optional<std::vector<std::int64_t>> EndOffsets::fetch() const {
  const harness::PartitionList list(rd_kafka_topic_partition_list_new(partition_count));
  for (int partition = 0; partition < partition_count; ++partition) {
    // Asked too early, librdkafka backs off for long enough to hide when the first record came.
    if (!std::filesystem::exists(cluster_.partition_folder(topic_, partition))) return std::nullopt;
    rd_kafka_topic_partition_list_add(list.get(), topic_.c_str(), partition)->offset = RD_KAFKA_OFFSET_END;
  }
  if (rd_kafka_offsets_for_times(client_.get(), list.get(), 2000) != RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
  std::vector<std::int64_t> ends;
  for (const auto& answer : std::span(list->elems, list->cnt)) {
    if (answer.err != RD_KAFKA_RESP_ERR_NO_ERROR || answer.offset < 0) return std::nullopt;
    ends.push_back(answer.offset);
  }
  return ends;
}

}  // namespace antipode::benchmarks
