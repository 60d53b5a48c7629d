#include "integration-tests/harness/bulk.h"

#include <span>

#include "integration-tests/harness/client.h"

namespace antipode::harness {

struct GroupClient::State {
  Client client;
};

GroupClient::GroupClient(const std::string& bootstrap, const std::string& group)
    : state_(std::make_unique<State>(
          make_client(RD_KAFKA_CONSUMER, bootstrap, {{"group.id", group}, {"enable.auto.commit", "false"}}))) {}

GroupClient::~GroupClient() = default;

void GroupClient::commit(const Positions& positions) const {
  const PartitionList list(rd_kafka_topic_partition_list_new(static_cast<int>(positions.size())));
  for (const auto& [place, offset] : positions) {
    rd_kafka_topic_partition_list_add(list.get(), place.first.c_str(), place.second)->offset = offset;
  }
  retry([&] {
    check(rd_kafka_commit(state_->client.get(), list.get(), 0), "committing");
    for (const auto& each : std::span(list->elems, list->cnt)) check(each.err, each.topic);
  });
}

Positions GroupClient::committed(const std::string& topic, int partitions) const {
  const PartitionList list(rd_kafka_topic_partition_list_new(partitions));
  rd_kafka_topic_partition_list_add_range(list.get(), topic.c_str(), 0, partitions - 1);
  retry([&] { check(rd_kafka_committed(state_->client.get(), list.get(), patience_ms), "reading positions"); });
  Positions positions;
  for (const auto& each : std::span(list->elems, list->cnt)) {
    check(each.err, topic);
    if (each.offset >= 0) positions[{topic, each.partition}] = each.offset;
  }
  return positions;
}

void create_topics(const std::string& bootstrap, const std::vector<std::string>& names) {
  std::vector<Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy>> owners;
  std::vector<rd_kafka_NewTopic_t*> topics;
  topics.reserve(names.size());
  for (const std::string& name : names) {
    topics.push_back(owners.emplace_back(rd_kafka_NewTopic_new(name.c_str(), 1, 1, nullptr, 0)).get());
  }
  const Client client = make_client(RD_KAFKA_PRODUCER, bootstrap);
  const Queue queue(rd_kafka_queue_new(client.get()));
  rd_kafka_CreateTopics(client.get(), topics.data(), topics.size(), nullptr, queue.get());
  const Event reply(rd_kafka_queue_poll(queue.get(), 4 * patience_ms));
  if (!reply) throw Failure("no answer from " + bootstrap);
  check(rd_kafka_event_error(reply.get()), "creating topics");
  std::size_t count = 0;
  const auto** results = rd_kafka_CreateTopics_result_topics(reply.get(), &count);
  for (const auto* result : std::span(results, count)) {
    check(rd_kafka_topic_result_error(result), rd_kafka_topic_result_name(result));
  }
}

}  // namespace antipode::harness
