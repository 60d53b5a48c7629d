#include "integration-tests/harness/producer.h"

#include "integration-tests/harness/client.h"
#include "integration-tests/harness/consumer.h"

namespace antipode::harness {
namespace {

// Long enough to outlast the restart of a broker.
constexpr int delivery_ms = 4 * patience_ms;

// librdkafka takes a null pointer for null.
char* data_of(const NullableBytes& bytes) { return bytes ? const_cast<char*>(bytes->data()) : nullptr; }
std::size_t size_of(const NullableBytes& bytes) { return bytes ? bytes->size() : 0; }

rd_kafka_resp_err_t enqueue(rd_kafka_t* client, const std::string& topic, const Record& record) {
  rd_kafka_headers_t* headers = rd_kafka_headers_new(record.headers.size());
  for (const auto& [name, value] : record.headers) {
    rd_kafka_header_add(headers, name.data(), std::ssize(name), data_of(value), static_cast<ssize_t>(size_of(value)));
  }
  const rd_kafka_resp_err_t code = rd_kafka_producev(
      client, RD_KAFKA_V_TOPIC(topic.c_str()), RD_KAFKA_V_PARTITION(record.partition),
      RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY), RD_KAFKA_V_KEY(data_of(record.key), size_of(record.key)),
      RD_KAFKA_V_VALUE(data_of(record.value), size_of(record.value)), RD_KAFKA_V_TIMESTAMP(record.timestamp_ms),
      RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_END);
  if (code != RD_KAFKA_RESP_ERR_NO_ERROR) rd_kafka_headers_destroy(headers);
  return code;
}

}  // namespace

struct Producer::State {
  // Only failed deliveries are reported.
  void throw_any_refusal(int wait_ms) const {
    while (const Event event{rd_kafka_queue_poll(reports.get(), wait_ms)}) {
      if (rd_kafka_event_type(event.get()) != RD_KAFKA_EVENT_DR) continue;
      check(rd_kafka_event_message_next(event.get())->err, "producing");
    }
  }

  Client client;
  Queue reports;
};

Producer::Producer(const std::string& bootstrap, Properties properties) : state_(std::make_unique<State>()) {
  const bool transactional = properties.contains("transactional.id");
  properties.insert({{"enable.idempotence", "true"},
                     {"delivery.report.only.error", "true"},
                     {"message.max.bytes", "16000000"},
                     {"queue.buffering.max.kbytes", "65536"},
                     {"transaction.timeout.ms", std::to_string(delivery_ms)}});
  state_->client = make_client(RD_KAFKA_PRODUCER, bootstrap, std::move(properties), RD_KAFKA_EVENT_DR);
  state_->reports.reset(rd_kafka_queue_get_main(state_->client.get()));
  if (transactional) check(rd_kafka_init_transactions(state_->client.get(), delivery_ms), "initialising transactions");
}

Producer::~Producer() = default;

void Producer::send(const std::string& topic, const Record& record) {
  rd_kafka_resp_err_t code = enqueue(state_->client.get(), topic, record);
  // The queue empties, or delivery times out and throws.
  while (code == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
    state_->throw_any_refusal(5);
    code = enqueue(state_->client.get(), topic, record);
  }
  check(code, "producing");
}

void Producer::write(const std::string& topic, const Records& records) {
  for (const Record& record : records) send(topic, record);
  flush();
}

void Producer::flush() {
  const auto deadline = std::chrono::steady_clock::now() + Duration(delivery_ms);
  // A refusal that nobody has taken from the queue would keep one long flush waiting.
  while (rd_kafka_flush(state_->client.get(), 50) != RD_KAFKA_RESP_ERR_NO_ERROR) {
    state_->throw_any_refusal(0);
    if (std::chrono::steady_clock::now() > deadline) throw Failure("records are still unacknowledged");
  }
  state_->throw_any_refusal(0);
}

void Producer::begin() { check(rd_kafka_begin_transaction(state_->client.get()), "beginning a transaction"); }

void Producer::send_position(const GroupMember& member) {
  rd_kafka_topic_partition_list_t* assigned = nullptr;
  check(rd_kafka_assignment(member.client(), &assigned), "asking for the assignment");
  const PartitionList positions(assigned);
  check(rd_kafka_position(member.client(), assigned), "asking for positions");
  const Owned<rd_kafka_consumer_group_metadata_t, rd_kafka_consumer_group_metadata_destroy> group(
      rd_kafka_consumer_group_metadata(member.client()));
  check(rd_kafka_send_offsets_to_transaction(state_->client.get(), assigned, group.get(), patience_ms),
        "sending offsets");
}

void Producer::commit() {
  flush();
  check(rd_kafka_commit_transaction(state_->client.get(), -1), "committing a transaction");
}

void Producer::abort() {
  flush();
  check(rd_kafka_abort_transaction(state_->client.get(), -1), "aborting a transaction");
}

}  // namespace antipode::harness
