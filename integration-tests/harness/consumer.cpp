#include "integration-tests/harness/consumer.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <span>

#include "integration-tests/harness/admin.h"
#include "integration-tests/harness/client.h"

namespace antipode::harness {
namespace {

using Message = Owned<rd_kafka_message_t, rd_kafka_message_destroy>;

NullableBytes bytes_of(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string(static_cast<const char*>(data), size);
}

Record record_of(const rd_kafka_message_t& message) {
  Record record{.partition = message.partition,
                .key = bytes_of(message.key, message.key_len),
                .value = bytes_of(message.payload, message.len),
                .timestamp_ms = rd_kafka_message_timestamp(&message, nullptr),
                .offset = message.offset};
  rd_kafka_headers_t* headers = nullptr;
  if (rd_kafka_message_headers(&message, &headers) != RD_KAFKA_RESP_ERR_NO_ERROR) return record;
  for (std::size_t index = 0; index < rd_kafka_header_cnt(headers); ++index) {
    const char* name = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    check(rd_kafka_header_get_all(headers, index, &name, &value, &size), "reading a header");
    record.headers.push_back({.name = name, .value = bytes_of(value, size)});
  }
  return record;
}

// Reads partitions from their start with librdkafka's simple consumer, which needs no group.
class TopicReader {
 public:
  TopicReader(const std::string& bootstrap, const std::string& topic, Isolation isolation)
      : partitions_(static_cast<int>(Admin(bootstrap).partitions(topic).size())),
        client_(make_client(
            RD_KAFKA_CONSUMER, bootstrap,
            {{"isolation.level", isolation == Isolation::read_committed ? "read_committed" : "read_uncommitted"},
             {"enable.partition.eof", "true"},
             {"check.crcs", "true"},
             {"auto.offset.reset", "error"},
             {"fetch.wait.max.ms", "5"},
             {"fetch.error.backoff.ms", "20"},
             {"fetch.queue.backoff.ms", "5"}})),
        topic_(rd_kafka_topic_new(client_.get(), topic.c_str(), nullptr)),
        queue_(rd_kafka_queue_new(client_.get())) {
    // Without leaders at hand, the query for each start offset is put off for half a second.
    const rd_kafka_metadata_t* metadata = nullptr;
    check(rd_kafka_metadata(client_.get(), 0, topic_.get(), &metadata, patience_ms), "finding " + topic);
    rd_kafka_metadata_destroy(metadata);
    for (int partition = 0; partition < partitions_; ++partition) {
      rd_kafka_consume_start_queue(topic_.get(), partition, RD_KAFKA_OFFSET_BEGINNING, queue_.get());
    }
  }
  TopicReader(const TopicReader&) = delete;
  TopicReader& operator=(const TopicReader&) = delete;
  ~TopicReader() {
    for (int partition = 0; partition < partitions_; ++partition) rd_kafka_consume_stop(topic_.get(), partition);
  }

  Records read_to_end() {
    std::vector<Records> by_partition(partitions_);
    for (std::set<int> ended; std::cmp_less(ended.size(), partitions_);) {
      const Message message(rd_kafka_consume_queue(queue_.get(), patience_ms));
      if (!message) throw Failure("timed out reading a topic");
      if (message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        ended.insert(message->partition);
        continue;
      }
      if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        throw Failure(std::string("reading a topic: ") + rd_kafka_message_errstr(message.get()));
      }
      by_partition.at(message->partition).push_back(record_of(*message));
    }
    Records records;
    for (Records& part : by_partition) std::ranges::move(part, std::back_inserter(records));
    return records;
  }

 private:
  int partitions_;
  Client client_;
  Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> topic_;
  Queue queue_;
};

}  // namespace

Records read_topic(const std::string& bootstrap, const std::string& topic, Isolation isolation) {
  return TopicReader(bootstrap, topic, isolation).read_to_end();
}

struct GroupMember::State {
  Client client;
};

GroupMember::GroupMember(const std::string& bootstrap, const std::string& group, const std::string& topic)
    : GroupMember(bootstrap, group, topic, {}) {
  wait_until(group + " has assigned partitions", [&] { return !partitions().empty(); });
}

GroupMember::GroupMember(const std::string& bootstrap, const std::string& group, const std::string& topic,
                         Properties properties) {
  properties.insert({{"group.id", group},
                     {"enable.auto.commit", "false"},
                     {"auto.offset.reset", "earliest"},
                     {"fetch.wait.max.ms", "100"}});
  state_ = std::make_unique<State>(make_client(RD_KAFKA_CONSUMER, bootstrap, std::move(properties)));
  const PartitionList topics(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(topics.get(), topic.c_str(), RD_KAFKA_PARTITION_UA);
  check(rd_kafka_subscribe(client(), topics.get()), "subscribing");
}

rd_kafka_t* GroupMember::client() const { return state_->client.get(); }

std::set<int> GroupMember::partitions() const {
  rd_kafka_topic_partition_list_t* assigned = nullptr;
  check(rd_kafka_assignment(client(), &assigned), "asking for the assignment");
  const PartitionList list(assigned);
  std::set<int> partitions;
  for (const auto& each : std::span(list->elems, list->cnt)) partitions.insert(each.partition);
  return partitions;
}

std::string GroupMember::member_id() const {
  const Owned<char, std::free> id(rd_kafka_memberid(client()));
  return id ? id.get() : "";
}

GroupMember::~GroupMember() { rd_kafka_consumer_close(state_->client.get()); }

Records GroupMember::consume(std::size_t count) {
  Records records;
  while (records.size() < count) {
    const Message message(rd_kafka_consumer_poll(state_->client.get(), patience_ms));
    if (!message) throw Failure("timed out consuming");
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
      throw Failure(std::string("consuming: ") + rd_kafka_message_errstr(message.get()));
    }
    records.push_back(record_of(*message));
  }
  return records;
}

void GroupMember::commit() { check(rd_kafka_commit(state_->client.get(), nullptr, 0), "committing"); }

}  // namespace antipode::harness
