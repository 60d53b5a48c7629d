#include "cluster/librdkafka_producer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "cluster/refusals.h"
#include "protocol/headers.h"

namespace antipode::cluster {
namespace {

using protocol::Codec;
using protocol::Record;
using Failure = Owned<rd_kafka_error_t, rd_kafka_error_destroy>;
using Clock = std::chrono::steady_clock;

// Blocking calls are made in such slices, so that they can be given up.
constexpr int slice_ms = 100;
constexpr Duration patience = 15s;
// One call takes no more records after this long, so that a slow link cannot make every transaction time out.
constexpr Duration longest_send = 10s;
constexpr std::size_t window_bytes = 4 << 20;
constexpr std::size_t bytes_per_message = 256;  // About what librdkafka needs beside key and value.
constexpr std::size_t record_overhead = 32;
constexpr std::array codec_names{"none", "gzip", "snappy", "lz4", "zstd"};

// Travels with a message as its opaque pointer.
struct Label {
  std::uint32_t parcel = 0;
  std::uint32_t record = 0;
};

// Delivery reports are served on the thread that polls, which has one producer.
thread_local PooledProducer* polling = nullptr;

// librdkafka takes a null pointer for null, and writes through none of these.
char* data_of(std::optional<std::string_view> bytes) {
  if (!bytes) return nullptr;
  return const_cast<char*>(bytes->empty() ? "" : &bytes->front());
}

std::size_t size_of(std::optional<std::string_view> bytes) { return bytes ? bytes->size() : 0; }

std::size_t weight_of(const Record& record) {
  return size_of(record.key) + size_of(record.value) + record.headers.size();
}

std::int64_t size_alone(const Record& record, Codec codec) {
  protocol::BatchBuilder builder(codec);
  builder.add(record);
  return static_cast<std::int64_t>(builder.finish().size());
}

// What is known without asking the broker, whose refusal would cost the whole transaction.
std::optional<std::string> fault_of(const Record& record, const Parcel& parcel) {
  if (record.timestamp == 0) return "librdkafka would replace its timestamp, 0, with the present time";
  if (!protocol::for_each_header(record.headers, [](const auto& /*header*/) {})) return "its headers are malformed";
  if (weight_of(record) + protocol::batch_header_size + record_overhead > parcel.max_batch_bytes &&
      std::cmp_greater(size_alone(record, parcel.codec), parcel.max_batch_bytes)) {
    return fmt::format("the target topic's limit is {} bytes", parcel.max_batch_bytes);
  }
  return std::nullopt;
}

Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers_of(const Record& record) {
  if (record.headers.empty()) return nullptr;
  Owned<rd_kafka_headers_t, rd_kafka_headers_destroy> headers(rd_kafka_headers_new(4));
  std::ignore = protocol::for_each_header(record.headers, [&](const protocol::Header& header) {
    rd_kafka_header_add(headers.get(), data_of(header.name), std::ssize(header.name), data_of(header.value),
                        static_cast<ssize_t>(size_of(header.value)));
  });
  return headers;
}

// Gives the size that it has set.
std::size_t limit_batches(rd_kafka_conf_t* conf, std::size_t max_bytes) {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  rd_kafka_conf_get(conf, "batch.size", text.data(), &size);
  // A codec may add a little to what does not compress.
  const std::size_t bytes = std::min<std::size_t>(std::stoul(text.data()), max_bytes - (max_bytes / 32));
  rd_kafka_conf_set(conf, "batch.size", std::to_string(std::max<std::size_t>(bytes, 1)).c_str(), nullptr, 0);
  return std::max<std::size_t>(bytes, 1);
}

}  // namespace

Properties PooledProducer::defaults(const Mode& mode) {
  Properties properties{{"acks", "all"},
                        {"message.max.bytes", "1000000000"},
                        {"batch.size", std::to_string(256 << 10)},
                        {"linger.ms", "2000"}};  // No record waits for this: see `wait_for_reports`.
  if (!mode.transactional_id.empty()) {
    properties.insert({{"transactional.id", mode.transactional_id}});
  } else if (mode.idempotent) {
    properties.insert(
        {{"enable.idempotence", "true"}, {"enable.gapless.guarantee", "true"}, {"message.timeout.ms", "60000"}});
  } else {
    properties.insert({{"max.in.flight", "1"}, {"message.timeout.ms", "60000"}});
  }
  return properties;
}

Result<> PooledProducer::start(const Mode& mode) {
  give_up();
  mode_ = mode;
  polling = this;
  auto client = Client::make(RD_KAFKA_PRODUCER, settings_, defaults(mode), [&](rd_kafka_conf_t* conf) {
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    batch_bytes_ = limit_batches(conf, mode.max_batch_bytes);
    // With more, a retry could overtake.
    if (!mode.idempotent) rd_kafka_conf_set(conf, "max.in.flight", "1", nullptr, 0);
  });
  if (!client) return fail(client.error());
  client_ = std::move(*client);
  // With no broker at hand, librdkafka would put off looking for the coordinator.
  Result<> reached = client_->reach(1s);
  for (const Time deadline = Clock::now() + patience; !reached && !stop_.stop_requested() && Clock::now() < deadline;)
    reached = client_->reach(2s);
  if (!reached || mode.transactional_id.empty()) return reached;
  return finish(rd_kafka_init_transactions, fmt::format("taking transactional id '{}' on", mode.transactional_id));
}

// For calls that go on where they had stopped when they timed out.
Result<> PooledProducer::finish(rd_kafka_error_t* (*call)(rd_kafka_t*, int), std::string_view doing) {
  for (const Time deadline = Clock::now() + patience;;) {
    const Failure failure(call(client_->handle(), 5 * slice_ms));
    if (!failure) return {};
    if (rd_kafka_error_is_retriable(failure.get()) != 0 && !stop_.stop_requested() && Clock::now() < deadline) continue;
    const Error error = client_->error(rd_kafka_error_code(failure.get()), doing, rd_kafka_error_string(failure.get()));
    give_up();
    return fail(error);
  }
}

void PooledProducer::give_up() {
  if (!client_) return;
  receipts_.clear();
  polling = this;
  rd_kafka_purge(client_->handle(), RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_NON_BLOCKING);
  // If this fails, the next start or the transaction's timeout aborts it.
  if (std::exchange(in_transaction_, false))
    Failure(rd_kafka_abort_transaction(client_->handle(), 5 * slice_ms)).reset();
  topics_.clear();
  client_.reset();
  failure_.reset();
  unacknowledged_bytes_ = 0;
}

Result<> PooledProducer::begin() {
  if (mode_.transactional_id.empty() || in_transaction_) return {};
  const Failure failure(rd_kafka_begin_transaction(client_->handle()));
  in_transaction_ = !failure;
  if (!failure) return {};
  return fail(client_->error(rd_kafka_error_code(failure.get()), "writing to", rd_kafka_error_string(failure.get())));
}

Result<> PooledProducer::find_topics(std::span<const Parcel> parcels) {
  const auto names_codec = [](const std::string& key) {
    return key.ends_with("compression.type") || key.ends_with("compression.codec");
  };
  const std::size_t known = topics_.size();
  for (const Parcel& parcel : parcels) {
    if (topics_.contains(parcel.target.topic)) continue;
    rd_kafka_topic_conf_t* conf = rd_kafka_default_topic_conf_dup(client_->handle());
    if (std::ranges::none_of(std::views::keys(settings_.cluster.librdkafka), names_codec))
      rd_kafka_topic_conf_set(conf, "compression.codec", codec_names.at(std::to_underlying(parcel.codec)), nullptr, 0);
    TopicHandle topic(rd_kafka_topic_new(client_->handle(), parcel.target.topic.c_str(), conf));
    if (!topic) return fail(client_->error(rd_kafka_last_error(), "writing to", parcel.target.topic));
    topics_.emplace(parcel.target.topic, std::move(topic));
  }
  // Left to itself, librdkafka may take a second to look for their leaders. It still does, if this fails.
  if (topics_.size() > known) std::ignore = client_->reach(1s);
  return {};
}

PooledProducer::Delivery PooledProducer::send(std::span<const Parcel> parcels) {
  receipts_.assign(parcels.size(), {});
  parcel_bytes_.assign(parcels.size(), 0);
  full_parcels_ = 0;
  if (auto ready = find_topics(parcels).and_then([this] { return begin(); }); !ready) failure_ = ready.error();
  const Time deadline = Clock::now() + longest_send;
  for (std::size_t number = 0; number < parcels.size() && !failure_; ++number) send(parcels[number], number, deadline);
  while (full_parcels_ > 0 && !failure_) wait_for_reports();
  // After a failure, this collects the rest of the reports that may name its cause.
  while (rd_kafka_flush(client_->handle(), slice_ms) != RD_KAFKA_RESP_ERR_NO_ERROR && !failure_) {
    if (stop_.stop_requested()) failure_ = Error{.what = "stopped"};
  }
  Delivery delivery{.receipts = std::exchange(receipts_, {})};
  if (!failure_) return delivery;
  delivery.outcome = fail(failure_->code == 0 ? cause_of_failure().value_or(*failure_) : *failure_);
  give_up();  // librdkafka may still point into the parcels.
  return delivery;
}

// Reports say only "purged" if the transaction as a whole has failed. Beginning another is refused with the cause.
std::optional<Error> PooledProducer::cause_of_failure() {
  if (!in_transaction_) return std::nullopt;
  const Failure failure(rd_kafka_begin_transaction(client_->handle()));
  if (!failure || rd_kafka_error_code(failure.get()) == RD_KAFKA_RESP_ERR__STATE) return std::nullopt;
  return client_->error(rd_kafka_error_code(failure.get()), "writing to", rd_kafka_error_string(failure.get()));
}

void PooledProducer::send(const Parcel& parcel, std::size_t number, Time deadline) {
  topic_ = topics_.at(parcel.target.topic).get();
  Receipt& receipt = receipts_[number];
  const auto going_on = [&] { return !failure_ && !receipt.refusal && receipt.sent < parcel.most_records; };
  for (const protocol::Batch& batch : parcel.batches) {
    if (!going_on() || Clock::now() > deadline) return;
    const auto read = protocol::for_each_record(batch, [&](const Record& record) {
      if (!going_on()) return;
      if (auto fault = fault_of(record, parcel)) {
        receipt.refusal = {receipt.sent, receipt.sent + 1, std::move(*fault), size_alone(record, parcel.codec)};
      } else {
        produce(parcel, number, record, batch.codec == Codec::none);
      }
    });
    if (read) continue;
    receipt.refusal = {receipt.sent, receipt.sent + batch.record_count, read.error().what,
                       static_cast<std::int64_t>(batch.size())};
  }
}

// A `lasting` record lies in the parcel itself, so librdkafka needs no copy of its value.
void PooledProducer::produce(const Parcel& parcel, std::size_t number, const Record& record, bool lasting) {
  while (unacknowledged_bytes_ > window_bytes && !failure_) wait_for_reports();
  Receipt& receipt = receipts_[number];
  const Label label{static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(receipt.sent)};
  auto headers = headers_of(record);
  while (!failure_) {
    const rd_kafka_resp_err_t code = rd_kafka_producev(
        client_->handle(), RD_KAFKA_V_RKT(topic_), RD_KAFKA_V_PARTITION(parcel.target.id.partition),
        RD_KAFKA_V_MSGFLAGS(lasting ? 0 : RD_KAFKA_MSG_F_COPY),
        RD_KAFKA_V_KEY(data_of(record.key), size_of(record.key)),
        RD_KAFKA_V_VALUE(data_of(record.value), size_of(record.value)), RD_KAFKA_V_TIMESTAMP(record.timestamp),
        RD_KAFKA_V_HEADERS(headers.get()), RD_KAFKA_V_OPAQUE(std::bit_cast<void*>(label)), RD_KAFKA_V_END);
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR) {
      std::ignore = headers.release();  // The message has taken them.
      unacknowledged_bytes_ += size_of(record.key) + size_of(record.value) + bytes_per_message;
      set_parcel_bytes(number, parcel_bytes_[number] + size_of(record.key) + size_of(record.value));
      ++receipt.sent;
      return;
    }
    if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL && unacknowledged_bytes_ > 0) {
      wait_for_reports();
    } else if (code == RD_KAFKA_RESP_ERR__QUEUE_FULL || code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE) {
      receipt.refusal = {receipt.sent, receipt.sent + 1,
                         "it passes librdkafka's message.max.bytes or queue.buffering.max.kbytes",
                         size_alone(record, parcel.codec)};
      return;
    } else {
      // The state that refuses this message may stem from an earlier one, whose report says more.
      rd_kafka_flush(client_->handle(), slice_ms);
      if (!failure_) failure_ = client_->error(code, "writing to", format_as(parcel.target));
    }
  }
}

// librdkafka has one batch of a partition in flight, and its thread spins for as long as another is overdue: past
// linger.ms, or during a flush. So full batches leave by their size, and only the last, short ones are flushed.
void PooledProducer::wait_for_reports() {
  if (full_parcels_ > 0) {
    rd_kafka_poll(client_->handle(), slice_ms);
  } else {
    rd_kafka_flush(client_->handle(), slice_ms);
  }
  if (stop_.stop_requested()) failure_ = Error{.what = "stopped"};
}

void PooledProducer::set_parcel_bytes(std::size_t number, std::size_t bytes) {
  if (std::exchange(parcel_bytes_[number], bytes) >= batch_bytes_) --full_parcels_;
  if (bytes >= batch_bytes_) ++full_parcels_;
}

void PooledProducer::on_delivery(rd_kafka_t* /*handle*/, const rd_kafka_message_t* message, void* /*opaque*/) {
  polling->note_delivery(*message);
}

void PooledProducer::note_delivery(const rd_kafka_message_t& message) {
  const auto label = std::bit_cast<Label>(message._private);
  if (label.parcel >= receipts_.size()) return;
  unacknowledged_bytes_ -= message.key_len + message.len + bytes_per_message;
  set_parcel_bytes(label.parcel, parcel_bytes_[label.parcel] - message.key_len - message.len);
  Receipt& receipt = receipts_[label.parcel];
  if (message.err == RD_KAFKA_RESP_ERR_NO_ERROR && message.offset >= 0) {
    auto& landings = receipt.landings;
    const TargetOffset target{message.offset};
    if (landings.empty() || landings.back().target + landings.back().count != target) landings.push_back({target});
    ++landings.back().count;
    return;
  }
  const auto code = static_cast<protocol::ErrorCode>(message.err);
  if (blames_batch(code)) {
    const std::int64_t index = label.record;
    if (!receipt.refusal || !receipt.refusal->by_broker) {
      receipt.refusal = {index, index + 1, fmt::format("{} ({})", code, rd_kafka_message_errstr(&message)),
                         static_cast<std::int64_t>(message.key_len + message.len), true};
    }
    receipt.refusal->first = std::min(receipt.refusal->first, index);
    receipt.refusal->end = std::max(receipt.refusal->end, index + 1);
  }
  // Once one message has failed, the rest fail for that reason, which only a broker's code improves on.
  if (failure_ && (failure_->code != 0 || message.err <= 0)) return;
  failure_ = client_->error(message.err, "writing to",
                            fmt::format("{}[{}]", rd_kafka_topic_name(message.rkt), message.partition));
}

Result<> PooledProducer::commit(const Place& journal, const offsets::Entries& entries) {
  protocol::BatchBuilder builder(Codec::none);
  const std::int64_t now_ms = to_ms(std::chrono::system_clock::now().time_since_epoch());
  for (const offsets::Entry& entry : entries)
    builder.add({.timestamp = now_ms, .key = entry.key, .value = entry.value});
  const Parcel parcel{
      .target = journal, .max_batch_bytes = std::numeric_limits<std::size_t>::max(), .batches = {builder.finish()}};
  const Delivery delivery = send({&parcel, 1});
  if (!delivery.outcome) return delivery.outcome;
  if (const auto& refusal = delivery.receipts.front().refusal; refusal || delivery.receipts.front().sent == 0) {
    give_up();
    return fail(fmt::format("cannot write a checkpoint: {}", refusal ? refusal->why : "it took too long"));
  }
  return finish(rd_kafka_commit_transaction, "committing on").transform([this] { in_transaction_ = false; });
}

}  // namespace antipode::cluster
