#include "benchmarks/node_client.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "benchmarks/console.h"
#include "benchmarks/events.h"

namespace antipode::benchmarks {
namespace {

constexpr std::size_t sample_bytes = 256'000;  // More than a batch, so that a codec finds no repeated record in one.
constexpr int poll_ms = 20;
constexpr std::chrono::seconds wait_limit{20};

// Repeats `step`, which must itself wait a little, until it gives true.
void persist(const Server& server, std::string_view what, const std::function<bool()>& step) {
  const auto deadline = std::chrono::steady_clock::now() + wait_limit;
  while (!step()) {
    throw_if_interrupted();
    if (!server.process().running()) throw harness::Failure(fmt::format("the server ended while {}", what));
    if (std::chrono::steady_clock::now() > deadline) throw harness::Failure(fmt::format("timed out while {}", what));
  }
}

bool has_partitions(rd_kafka_t* client, rd_kafka_topic_t* topic, std::size_t count) {
  const rd_kafka_metadata_t* answer = nullptr;
  if (rd_kafka_metadata(client, 0, topic, &answer, 1000) != RD_KAFKA_RESP_ERR_NO_ERROR) return false;
  const harness::Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  if (metadata->topic_cnt != 1) return false;
  const std::span partitions(metadata->topics->partitions, metadata->topics->partition_cnt);
  return partitions.size() == count && std::ranges::all_of(partitions, [](auto& each) { return each.leader >= 0; });
}

// Takes what has come, and gives the number of records.
std::int64_t take_records(rd_kafka_queue_t* queue, Offsets& next, std::int64_t most) {
  std::array<rd_kafka_message_t*, 1024> messages{};
  const auto count =
      rd_kafka_consume_batch_queue(queue, poll_ms, messages.data(), std::min(most, std::ssize(messages)));
  std::int64_t records = 0;
  bool in_order = true;
  for (rd_kafka_message_t* message : std::span(messages).first(std::max<ssize_t>(count, 0))) {
    if (message->err == RD_KAFKA_RESP_ERR_NO_ERROR) {
      in_order &= message->offset == next.at(message->partition)++;
      ++records;
    }
    rd_kafka_message_destroy(message);
  }
  if (!in_order) throw harness::Failure("a record came out of order");
  return records;
}

}  // namespace

Writer::Writer(const Server& server, const std::string& topic, const Workload& workload, const Sending& sending)
    : server_(server),
      records_per_batch_(workload.records_per_batch),
      client_(harness::make_client(RD_KAFKA_PRODUCER, server.bootstrap,
                                   {{"acks", sending.acks},
                                    {"enable.idempotence", sending.acks == "all" ? "true" : "false"},
                                    {"allow.auto.create.topics", "false"},
                                    {"max.in.flight", std::to_string(sending.requests_in_flight)},
                                    {"compression.type", workload.codec},
                                    {"batch.num.messages", std::to_string(workload.records_per_batch)},
                                    {"linger.ms", "5000"},
                                    {"queue.buffering.max.messages", "0"}})),
      topic_(rd_kafka_topic_new(client_.get(), topic.c_str(), nullptr)) {
  EventSeries events(1);
  while (values_.size() * workload.record_bytes < sample_bytes) values_.push_back(events.next(workload.record_bytes));
}

void Writer::create_topic(int partitions) {
  const harness::Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted(
      rd_kafka_NewTopic_new(rd_kafka_topic_name(topic_.get()), partitions, 1, nullptr, 0));
  const harness::Queue answers(rd_kafka_queue_new(client_.get()));
  rd_kafka_NewTopic_t* list = wanted.get();
  rd_kafka_CreateTopics(client_.get(), &list, 1, nullptr, answers.get());
  persist(server_, "creating a topic", [&] {
    const harness::Event answer(rd_kafka_queue_poll(answers.get(), poll_ms));
    return has_partitions(client_.get(), topic_.get(), partitions);
  });
}

std::int64_t Writer::send_batch(int partition) {
  std::vector<rd_kafka_message_t> messages(records_per_batch_);
  for (rd_kafka_message_t& message : messages) {
    std::string& value = values_[next_value_++ % values_.size()];
    message.payload = value.data();
    message.len = value.size();
  }
  if (rd_kafka_produce_batch(topic_.get(), partition, 0, messages.data(), records_per_batch_) != records_per_batch_) {
    harness::check(messages.back().err, "queueing a batch");
  }
  return records_per_batch_;
}

void Writer::flush() {
  persist(server_, "writing", [&] { return rd_kafka_flush(client_.get(), poll_ms) == RD_KAFKA_RESP_ERR_NO_ERROR; });
}

void read_records(const Server& server, const std::string& topic, Offsets from, const Offsets& to,
                  harness::Properties properties) {
  properties.insert({{"enable.auto.commit", "false"},
                     {"enable.auto.offset.store", "false"},
                     {"fetch.wait.max.ms", "20"},
                     {"fetch.queue.backoff.ms", "5"},
                     {"fetch.error.backoff.ms", "20"},
                     {"reconnect.backoff.max.ms", "20"}});
  const harness::Client client = harness::make_client(RD_KAFKA_CONSUMER, server.bootstrap, std::move(properties));
  const Topic handle(rd_kafka_topic_new(client.get(), topic.c_str(), nullptr));
  const harness::Queue queue(rd_kafka_queue_new(client.get()));
  persist(server, "starting", [&] { return has_partitions(client.get(), handle.get(), to.size()); });

  const auto stop = [&](const Offsets* partitions) {
    for (int partition = 0; partition < std::ssize(*partitions); ++partition) {
      rd_kafka_consume_stop(handle.get(), partition);
    }
  };
  const std::unique_ptr<const Offsets, decltype(stop)> started(&to, stop);
  std::int64_t missing = 0;
  for (int partition = 0; partition < std::ssize(to); ++partition) {
    rd_kafka_consume_start_queue(handle.get(), partition, from.at(partition), queue.get());
    missing += to[partition] - from[partition];
  }
  persist(server, "reading", [&] { return (missing -= take_records(queue.get(), from, missing)) == 0; });
  if (from != to) throw harness::Failure(topic + " holds other records than were written");
}

}  // namespace antipode::benchmarks
