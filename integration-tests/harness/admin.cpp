#include "integration-tests/harness/admin.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "integration-tests/harness/client.h"

namespace antipode::harness {
namespace {

// Short, so that an attempt at a broker that has just gone leaves time for another.
constexpr int attempt_ms = 5000;

// One admin request and its reply, which must not outlive the client.
class Call {
 public:
  // `request` is one of librdkafka's admin functions, and `arguments` are those between its client and its options.
  Call(const std::string& bootstrap, auto request, auto... arguments)
      : client_(make_client(RD_KAFKA_PRODUCER, bootstrap, {{"socket.timeout.ms", std::to_string(patience_ms)}})),
        queue_(rd_kafka_queue_new(client_.get())) {
    request(client_.get(), arguments..., nullptr, queue_.get());
    reply_.reset(rd_kafka_queue_poll(queue_.get(), 2 * patience_ms));
    if (!reply_) throw Failure("no answer from " + bootstrap);
    check(rd_kafka_event_error(reply_.get()), rd_kafka_event_name(reply_.get()));
  }

  [[nodiscard]] rd_kafka_event_t* reply() const { return reply_.get(); }

  // `list` is the accessor of this kind of reply's results.
  [[nodiscard]] auto results(auto list) const {
    std::size_t count = 0;
    auto* first = list(reply(), &count);
    return std::span(first, count);
  }

 private:
  Client client_;
  Queue queue_;
  Event reply_;
};

constexpr std::size_t one = 1;

// librdkafka takes a lone request item as an array of one.
template <class T, auto destroy>
struct Item {
  explicit Item(T* created) : pointer(created), owner(created) {
    if (created == nullptr) throw Failure("librdkafka refuses the arguments of an admin request");
  }
  T* pointer;
  Owned<T, destroy> owner;
};

using Metadata = Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy>;

Metadata fetch_metadata(const std::string& bootstrap) {
  const Client client = make_client(RD_KAFKA_PRODUCER, bootstrap);
  const rd_kafka_metadata_t* metadata = nullptr;
  check(rd_kafka_metadata(client.get(), 1, nullptr, &metadata, attempt_ms), "asking for metadata");
  return Metadata(metadata);
}

PartitionList list_of(const std::string& topic, int partition, std::int64_t offset = RD_KAFKA_OFFSET_INVALID) {
  PartitionList list(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = offset;
  return list;
}

void check_topic_results(const Call& call, auto list) {
  for (const rd_kafka_topic_result_t* result : call.results(list)) {
    if (rd_kafka_topic_result_error(result) == RD_KAFKA_RESP_ERR_NO_ERROR) continue;
    throw Failure(
        fmt::format("{}: {}", rd_kafka_topic_result_name(result), rd_kafka_topic_result_error_string(result)));
  }
}

// Positions go through a consumer that never joins: librdkafka 2.14's admin call crashes on NOT_COORDINATOR.
Client group_client(const std::string& bootstrap, const std::string& group) {
  return make_client(RD_KAFKA_CONSUMER, bootstrap, {{"group.id", group}, {"enable.auto.commit", "false"}});
}

const rd_kafka_topic_partition_t& checked_partition(const rd_kafka_topic_partition_list_t* list) {
  if (list == nullptr || list->cnt != 1) throw Failure("expected an answer for one partition");
  check(list->elems->err, list->elems->topic);
  return *list->elems;
}

std::int64_t list_offset(const std::string& bootstrap, const std::string& topic, int partition, std::int64_t which) {
  std::int64_t offset = 0;
  retry([&] {
    const Call call(bootstrap, rd_kafka_ListOffsets, list_of(topic, partition, which).get());
    const auto* answer =
        rd_kafka_ListOffsetsResultInfo_topic_partition(call.results(rd_kafka_ListOffsets_result_infos).front());
    check(answer->err, "listing offsets of " + topic);
    offset = answer->offset;
  });
  return offset;
}

using ConfigResource = Item<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy>;

}  // namespace

std::string Admin::cluster_id() const {
  const Call call(bootstrap_, rd_kafka_DescribeCluster);
  return rd_kafka_DescribeCluster_result_cluster_id(call.reply());
}

int Admin::live_brokers() const { return fetch_metadata(bootstrap_)->broker_cnt; }

std::map<std::string, std::vector<PartitionInfo>> Admin::topics() const {
  Metadata metadata;
  retry([&] { metadata = fetch_metadata(bootstrap_); });
  std::map<std::string, std::vector<PartitionInfo>> topics;
  for (const auto& topic : std::span(metadata->topics, metadata->topic_cnt)) {
    auto& partitions = topics[topic.topic];
    partitions.resize(topic.partition_cnt);
    for (const auto& each : std::span(topic.partitions, topic.partition_cnt)) {
      partitions.at(each.id) = {.leader = each.leader, .replicas = each.replica_cnt, .in_sync = each.isr_cnt};
    }
  }
  return topics;
}

std::vector<PartitionInfo> Admin::partitions(const std::string& topic) const {
  auto found = topics().extract(topic);
  if (!found) throw Failure(fmt::format("no topic {} at {}", topic, bootstrap_));
  return std::move(found.mapped());
}

void Admin::wait_for_leaders(const std::string& topic, int count, Duration limit) const {
  wait_until(
      topic + " has its leaders",
      [&] {
        const auto found = partitions(topic);
        return std::cmp_equal(found.size(), count) &&
               std::ranges::all_of(found, [](const PartitionInfo& each) { return each.leader >= 0; });
      },
      limit);
  // A leader is named in metadata before it has opened its log.
  retry([&] { std::ignore = end_offset(topic, count - 1); }, limit);
}

void Admin::create_topic(const std::string& topic, const TopicSpec& spec, Duration limit) const {
  Item<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> item(
      rd_kafka_NewTopic_new(topic.c_str(), spec.partitions, spec.replication_factor, nullptr, 0));
  for (const auto& [key, value] : spec.config) {
    check(rd_kafka_NewTopic_set_config(item.pointer, key.c_str(), value.c_str()), key);
  }
  // Under ZooKeeper, a deleted topic keeps its name for a moment after it has left the metadata.
  retry([&] {
    check_topic_results(Call(bootstrap_, rd_kafka_CreateTopics, &item.pointer, one),
                        rd_kafka_CreateTopics_result_topics);
  });
  wait_for_leaders(topic, spec.partitions, limit);
}

void Admin::delete_topic(const std::string& topic) const {
  Item<rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy> item(rd_kafka_DeleteTopic_new(topic.c_str()));
  check_topic_results(Call(bootstrap_, rd_kafka_DeleteTopics, &item.pointer, one), rd_kafka_DeleteTopics_result_topics);
  wait_until(topic + " is gone", [&] { return !has_topic(topic); });
}

void Admin::grow_topic(const std::string& topic, int partitions) const {
  Item<rd_kafka_NewPartitions_t, rd_kafka_NewPartitions_destroy> item(
      rd_kafka_NewPartitions_new(topic.c_str(), partitions, nullptr, 0));
  check_topic_results(Call(bootstrap_, rd_kafka_CreatePartitions, &item.pointer, one),
                      rd_kafka_CreatePartitions_result_topics);
  wait_for_leaders(topic, partitions);
}

void Admin::elect_preferred_leaders() const {
  const Item<rd_kafka_ElectLeaders_t, rd_kafka_ElectLeaders_destroy> item(
      rd_kafka_ElectLeaders_new(RD_KAFKA_ELECTION_TYPE_PREFERRED, nullptr));
  retry([&] { const Call call(bootstrap_, rd_kafka_ElectLeaders, item.pointer); });
}

Properties Admin::topic_config(const std::string& topic) const {
  ConfigResource item(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const Call call(bootstrap_, rd_kafka_DescribeConfigs, &item.pointer, one);
  const auto* resource = call.results(rd_kafka_DescribeConfigs_result_resources).front();
  check(rd_kafka_ConfigResource_error(resource), "describing " + topic);
  std::size_t count = 0;
  const auto** entries = rd_kafka_ConfigResource_configs(resource, &count);
  Properties config;
  for (const auto* entry : std::span(entries, count)) {
    if (const char* value = rd_kafka_ConfigEntry_value(entry)) config[rd_kafka_ConfigEntry_name(entry)] = value;
  }
  return config;
}

void Admin::set_topic_config(const std::string& topic, const Properties& changes) const {
  ConfigResource item(rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  for (const auto& [key, value] : changes) {
    check(rd_kafka_ConfigResource_add_incremental_config(item.pointer, key.c_str(), RD_KAFKA_ALTER_CONFIG_OP_TYPE_SET,
                                                         value.c_str()),
          key);
  }
  const Call call(bootstrap_, rd_kafka_IncrementalAlterConfigs, &item.pointer, one);
  check(rd_kafka_ConfigResource_error(call.results(rd_kafka_IncrementalAlterConfigs_result_resources).front()),
        "configuring " + topic);
  wait_until(topic + " shows its new settings", [&] { return std::ranges::includes(topic_config(topic), changes); });
}

std::int64_t Admin::start_offset(const std::string& topic, int partition) const {
  return list_offset(bootstrap_, topic, partition, RD_KAFKA_OFFSET_SPEC_EARLIEST);
}

std::int64_t Admin::end_offset(const std::string& topic, int partition) const {
  return list_offset(bootstrap_, topic, partition, RD_KAFKA_OFFSET_SPEC_LATEST);
}

std::int64_t Admin::offset_at(const std::string& topic, int partition, std::int64_t timestamp_ms) const {
  return list_offset(bootstrap_, topic, partition, timestamp_ms);
}

bool Admin::has_open_transaction(const std::string& topic) const {
  const Client reader = make_client(RD_KAFKA_CONSUMER, bootstrap_, {{"isolation.level", "read_committed"}});
  const auto count = std::ssize(partitions(topic));
  for (int partition = 0; partition < count; ++partition) {
    std::int64_t start = 0;
    std::int64_t last_stable = 0;
    check(rd_kafka_query_watermark_offsets(reader.get(), topic.c_str(), partition, &start, &last_stable, attempt_ms),
          "finding the last stable offset of " + topic);
    if (last_stable < end_offset(topic, partition)) return true;
  }
  return false;
}

void Admin::delete_records_before(const std::string& topic, int partition, std::int64_t offset) const {
  Item<rd_kafka_DeleteRecords_t, rd_kafka_DeleteRecords_destroy> item(
      rd_kafka_DeleteRecords_new(list_of(topic, partition, offset).get()));
  const Call call(bootstrap_, rd_kafka_DeleteRecords, &item.pointer, one);
  checked_partition(rd_kafka_DeleteRecords_result_offsets(call.reply()));
}

std::vector<std::string> Admin::groups() const {
  const Call call(bootstrap_, rd_kafka_ListConsumerGroups);
  std::vector<std::string> names;
  for (const auto* group : call.results(rd_kafka_ListConsumerGroups_result_valid)) {
    names.emplace_back(rd_kafka_ConsumerGroupListing_group_id(group));
  }
  std::ranges::sort(names);
  return names;
}

void Admin::commit(const std::string& group, const std::string& topic, int partition, const Commit& position) const {
  const PartitionList list = list_of(topic, partition, position.offset);
  list->elems->metadata = strdup(position.metadata.c_str());  // The list frees it.
  list->elems->metadata_size = position.metadata.size();
  rd_kafka_topic_partition_set_leader_epoch(list->elems, position.leader_epoch);
  retry([&] { check(rd_kafka_commit(group_client(bootstrap_, group).get(), list.get(), 0), "committing " + group); });
}

std::optional<Commit> Admin::committed(const std::string& group, const std::string& topic, int partition) const {
  const PartitionList list = list_of(topic, partition);
  retry([&] {
    check(rd_kafka_committed(group_client(bootstrap_, group).get(), list.get(), attempt_ms), "reading " + group);
  });
  const rd_kafka_topic_partition_t& found = checked_partition(list.get());
  if (found.offset < 0) return std::nullopt;
  const std::string_view metadata(static_cast<const char*>(found.metadata), found.metadata_size);
  return Commit{.offset = found.offset,
                .metadata = std::string(metadata),
                .leader_epoch = rd_kafka_topic_partition_get_leader_epoch(&found)};
}

void Admin::delete_group(const std::string& group) const {
  Item<rd_kafka_DeleteGroup_t, rd_kafka_DeleteGroup_destroy> item(rd_kafka_DeleteGroup_new(group.c_str()));
  const Call call(bootstrap_, rd_kafka_DeleteGroups, &item.pointer, one);
  const rd_kafka_group_result_t* result = call.results(rd_kafka_DeleteGroups_result_groups).front();
  check(rd_kafka_error_code(rd_kafka_group_result_error(result)), "deleting " + group);
}

}  // namespace antipode::harness
