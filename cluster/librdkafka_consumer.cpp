#include "cluster/librdkafka_consumer.h"

#include <algorithm>
#include <thread>

#include "protocol/headers.h"

namespace antipode::cluster {
namespace {

constexpr Duration longest_poll = 50ms;
constexpr std::size_t batch_bytes = 512 << 10;
constexpr std::size_t record_overhead = 32;

std::optional<std::string_view> bytes_of(const void* data, std::size_t size) {
  if (data == nullptr) return std::nullopt;
  return std::string_view(static_cast<const char*>(data), size);
}

}  // namespace

Properties PooledConsumer::defaults(std::size_t pool_size) {
  // The pool shares these, so that its size hardly matters to memory.
  constexpr std::size_t queued_kbytes = 16 << 10;
  constexpr std::size_t queued_records = 50'000;
  return {{"isolation.level", "read_committed"},
          {"auto.offset.reset", "error"},
          {"enable.partition.eof", "true"},
          {"enable.auto.offset.store", "false"},
          {"check.crcs", "true"},
          {"queued.max.messages.kbytes", std::to_string(std::max<std::size_t>(queued_kbytes / pool_size, 512))},
          {"queued.min.messages", std::to_string(std::max<std::size_t>(queued_records / pool_size, 2000))},
          {"fetch.max.bytes", std::to_string(1 << 20)},
          {"fetch.wait.max.ms", "100"},
          {"fetch.queue.backoff.ms", "5"},
          {"fetch.error.backoff.ms", "100"},
          {"socket.timeout.ms", "15000"}};
}

PooledConsumer::Round PooledConsumer::poll(const Orders& orders, std::size_t max_bytes) {
  for (const auto& [topic, partition] : orders.stops) {
    if (auto reader = readers_.extract({topic, partition})) stop(reader.mapped());
  }
  for (const auto& [id, assignment] : orders.starts) {
    Reader& reader = readers_[{assignment.at.topic, assignment.at.partition}];
    stop(reader);
    reader.assignment = assignment;
    if (client_) start(reader);
  }
  if (client_ && client_->outdated()) disconnect();
  if (auto connected = client_ ? Result<>() : connect(); !connected) {
    std::this_thread::sleep_for(longest_poll);
    return {.trouble = connected.error()};
  }
  gather(max_bytes);
  Round round{.hauls = std::exchange(hauls_, {})};
  if (client_->troubled() && round.hauls.empty()) {
    if (auto reached = client_->reach(1s); !reached) round.trouble = reached.error();
  }
  return round;
}

Result<> PooledConsumer::connect() {
  auto client = Client::make(RD_KAFKA_CONSUMER, settings_, defaults(settings_.cluster.pool_size));
  if (!client) return fail(client.error());
  client_ = std::move(*client);
  queue_.reset(rd_kafka_queue_new(client_->handle()));
  for (auto& [key, reader] : readers_) start(reader);
  return {};
}

void PooledConsumer::disconnect() {
  for (auto& [key, reader] : readers_) stop(reader);
  queue_.reset();
  client_.reset();
}

void PooledConsumer::start(Reader& reader) {
  const Assignment& assignment = reader.assignment;
  reader.topic.reset(rd_kafka_topic_new(client_->handle(), assignment.at.topic.c_str(), nullptr));
  if (reader.topic && rd_kafka_consume_start_queue(reader.topic.get(), assignment.at.partition, assignment.next.value,
                                                   queue_.get()) == 0) {
    return;
  }
  reader.topic.reset();
  hauls_.push_back({.turn = assignment.turn, .failed = true});
}

void PooledConsumer::stop(Reader& reader) {
  if (reader.topic) rd_kafka_consume_stop(reader.topic.get(), reader.assignment.at.partition);
  reader.topic.reset();
}

void PooledConsumer::gather(std::size_t max_bytes) {
  std::vector<Reader*> served;
  int wait_ms = to_ms(longest_poll);
  for (std::size_t bytes = 0; bytes < max_bytes; wait_ms = 0) {
    const Owned<rd_kafka_message_t, rd_kafka_message_destroy> message(rd_kafka_consume_queue(queue_.get(), wait_ms));
    if (!message) break;
    bytes += message->len + message->key_len + record_overhead;
    Reader* reader = switch_to(*message);
    if (reader == nullptr) continue;
    if (!reader->haul) served.push_back(reader);
    Haul& haul = haul_of(*reader);
    haul.failed = !take(*reader, *message);
    bytes += headers_.size();
    if (haul.failed) stop(*reader);
  }
  finish_batch();
  building_ = nullptr;
  for (Reader* reader : served) {
    const Key key{reader->assignment.at.topic, reader->assignment.at.partition};
    haul_of(*reader).records.next = reader->assignment.next;
    reader->haul.reset();
    if (!reader->topic) readers_.erase(key);
  }
}

// A partition's messages come in long rows, so the last one's reader is nearly always the right one.
PooledConsumer::Reader* PooledConsumer::switch_to(const rd_kafka_message_t& message) {
  if (message.rkt == nullptr) return nullptr;
  if (building_ != nullptr && building_->topic.get() == message.rkt &&
      building_->assignment.at.partition == message.partition) {
    return building_;
  }
  finish_batch();
  const auto found = readers_.find({rd_kafka_topic_name(message.rkt), message.partition});
  building_ = found != readers_.end() && found->second.topic ? &found->second : nullptr;
  return building_;
}

PooledConsumer::Haul& PooledConsumer::haul_of(Reader& reader) {
  if (!reader.haul) {
    reader.haul = hauls_.size();
    hauls_.push_back({.turn = reader.assignment.turn});
  }
  return hauls_[*reader.haul];
}

bool PooledConsumer::take(Reader& reader, const rd_kafka_message_t& message) {
  const bool at_end = message.err == RD_KAFKA_RESP_ERR__PARTITION_EOF;
  if (!at_end && (message.err != RD_KAFKA_RESP_ERR_NO_ERROR || !encode_headers(message))) return false;
  const SourceOffset offset{message.offset};
  SourceOffset& next = reader.assignment.next;
  if (offset < next) return true;
  protocol::Committed& records = haul_of(reader).records;
  // librdkafka does not tell a marker or an aborted record from one that compaction has removed.
  if (offset > next && !records.first_hole) records.first_hole = next;
  next = at_end ? offset : offset + 1;
  if (at_end) return true;

  if (builder_.uncompressed_size() + message.len > batch_bytes ||
      builder_.record_count() == protocol::max_reencoded_records) {
    finish_batch();
  }
  rd_kafka_timestamp_type_t timestamp_type{};
  const std::int64_t timestamp = rd_kafka_message_timestamp(&message, &timestamp_type);
  builder_.add({.timestamp = timestamp_type == RD_KAFKA_TIMESTAMP_NOT_AVAILABLE ? -1 : timestamp,
                .key = bytes_of(message.key, message.key_len),
                .value = bytes_of(message.payload, message.len),
                .headers = headers_});
  if (records.spans.empty() || records.spans.back().span.end() != offset) records.spans.push_back({.span = {offset}});
  ++records.spans.back().span.count;
  return true;
}

bool PooledConsumer::encode_headers(const rd_kafka_message_t& message) {
  headers_.clear();
  rd_kafka_headers_t* headers = nullptr;
  if (const auto code = rd_kafka_message_headers(&message, &headers)) return code == RD_KAFKA_RESP_ERR__NOENT;
  const std::size_t count = rd_kafka_header_cnt(headers);
  append_varint(headers_, static_cast<std::int64_t>(count));
  for (std::size_t index = 0; index < count; ++index) {
    const char* name = nullptr;
    const void* value = nullptr;
    std::size_t size = 0;
    rd_kafka_header_get_all(headers, index, &name, &value, &size);
    const protocol::Header header{.name = name, .value = bytes_of(value, size)};
    // The value lies right after the whole name, which shows a name that a zero byte has cut short.
    if (value != nullptr && value != std::to_address(header.name.end()) + 1) return false;
    append_header(headers_, header);
  }
  return true;
}

void PooledConsumer::finish_batch() {
  if (builder_.record_count() == 0) return;
  builder_.set_codec(building_->assignment.codec);
  haul_of(*building_).records.batches.push_back(builder_.finish());
}

}  // namespace antipode::cluster
