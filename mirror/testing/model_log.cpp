#include "mirror/testing/model_log.h"

#include <algorithm>
#include <ranges>

#include "protocol/records.h"

namespace antipode::mirror::model {
namespace {

using protocol::BatchHeader;
using protocol::ErrorCode;

constexpr std::size_t batches_remembered = 5;

void append_sized(std::string& out, std::optional<std::string_view> bytes) {
  append_varint(out, bytes ? std::ssize(*bytes) : -1);
  out += bytes.value_or("");
}

// BatchBuilder cannot leave holes.
void encode(Batch& batch) {
  std::string payload;
  for (const Record& record : batch.records) {
    std::string body(1, '\0');
    append_varint(body, record.timestamp - batch.header.base_timestamp);
    append_varint(body, record.offset - batch.header.base_offset);
    append_sized(body, record.key);
    append_sized(body, record.value);
    append_varint(body, 0);
    append_sized(payload, body);
  }
  batch.header.record_count = static_cast<std::int32_t>(batch.records.size());
  const auto header = protocol::encode_header(batch.header, payload);
  batch.bytes = std::string(header.begin(), header.end()) + payload;
}

}  // namespace

std::int64_t Log::stable_end() const {
  return open_transactions_.empty() ? end_ : std::ranges::min(std::views::values(open_transactions_));
}

void Log::append(BatchHeader header, std::vector<Record> records) {
  header.base_offset = end_;
  header.leader_epoch = leader_epoch();
  header.last_offset_delta = static_cast<std::int32_t>(records.size()) - 1;
  header.base_timestamp = records.front().timestamp;
  header.max_timestamp = std::ranges::max(std::views::transform(records, &Record::timestamp));
  for (Record& record : records) record.offset = end_++;
  if (header.transactional && !header.control) open_transactions_.try_emplace(header.producer.id, header.base_offset);
  const bool past_fence = header.producer.id >= 0 && header.producer.epoch < marked_epochs_[header.producer.id];
  encode(batches_.emplace_back(Batch{.header = header, .records = std::move(records), .past_fence = past_fence}));
  remember(batches_.back().header);
}

void Log::remember(const BatchHeader& header) {
  if (header.producer.id < 0) return;
  ProducerState& state = producers_[header.producer.id];
  if (std::exchange(state.epoch, header.producer.epoch) != header.producer.epoch) state.recent.clear();
  state.last_timestamp = header.max_timestamp;
  if (!header.control) state.recent.push_back(header);
  if (state.recent.size() > batches_remembered) state.recent.pop_front();
}

std::expected<std::int64_t, ErrorCode> Log::produce(const protocol::LogEntry& entry) {
  const BatchHeader& header = entry.header;
  std::vector<Record> records;
  const auto read = protocol::for_each_record(entry, [&](const protocol::Record& record) {
    records.push_back({.timestamp = record.timestamp,
                       .key = std::string(record.key.value_or("")),
                       .value = std::optional<std::string>(record.value)});
  });
  if (!read || header.base_offset != 0 || !header.dense() || header.control || header.transactional) {
    return std::unexpected(ErrorCode::invalid_record);
  }
  if (const auto known = producers_.find(header.producer.id); known != producers_.end()) {
    const ProducerState& state = known->second;
    if (header.producer.epoch < state.epoch) return std::unexpected(ErrorCode::invalid_producer_epoch);
    std::int32_t next_sequence = 0;
    for (const BatchHeader& earlier : state.recent) {
      if (header.producer.epoch > state.epoch) break;
      if (earlier.base_sequence == header.base_sequence && earlier.last_offset_delta == header.last_offset_delta) {
        return earlier.base_offset;
      }
      next_sequence = earlier.base_sequence + earlier.last_offset_delta + 1;
    }
    if (header.base_sequence != next_sequence) return std::unexpected(ErrorCode::out_of_order_sequence_number);
  }
  append({.producer = header.producer, .base_sequence = header.base_sequence}, std::move(records));
  return batches_.back().header.base_offset;
}

void Log::mark(Producer producer, bool commit, std::int64_t now_ms) {
  if (const auto open = open_transactions_.extract(producer.id); open && !commit) {
    aborted_.push_back({.transaction = {.producer_id = producer.id, .first_offset = open.mapped()}, .marker = end_});
  }
  marked_epochs_[producer.id] = producer.epoch;
  std::string key;
  append_big_endian<std::int32_t>(key, commit ? 1 : 0);
  append({.transactional = true, .control = true, .producer = producer},
         {{.timestamp = now_ms, .key = key, .value = std::string(6, '\0')}});
}

protocol::FetchResponse::Partition Log::fetch(const protocol::FetchRequest::Partition& asked, bool committed_only,
                                              std::size_t most_batches) const {
  protocol::FetchResponse::Partition answer{.partition_index = asked.partition,
                                            .high_watermark = end_,
                                            .last_stable_offset = stable_end(),
                                            .log_start_offset = start_};
  const std::int32_t epoch = asked.last_fetched_epoch;
  if (asked.current_leader_epoch < leader_epoch()) {
    answer.error_code = ErrorCode::fenced_leader_epoch;
  } else if (const std::int64_t epoch_end = epoch < leader_epoch() ? epoch_starts_[epoch + 1] : end_;
             epoch >= 0 && epoch_end < asked.fetch_offset) {
    answer.diverging_epoch = {.epoch = epoch, .end_offset = epoch_end};
  } else if (asked.fetch_offset < start_ || asked.fetch_offset > end_) {
    answer.error_code = ErrorCode::offset_out_of_range;
  } else {
    const std::int64_t limit = committed_only ? stable_end() : end_;
    auto batch = std::ranges::partition_point(
        batches_, [&](const Batch& stored) { return stored.header.end_offset() <= asked.fetch_offset; });
    std::string bytes;
    for (; batch != batches_.end() && batch->header.base_offset < limit && most_batches > 0; ++batch, --most_batches) {
      bytes += batch->bytes;
    }
    if (bytes.empty()) return answer;
    answer.records.body = Slice(std::move(bytes));
    answer.aborted_transactions.emplace();
    for (const Aborted& aborted : aborted_) {
      if (aborted.marker >= asked.fetch_offset) answer.aborted_transactions->push_back(aborted.transaction);
    }
  }
  return answer;
}

void Log::forget_producers_before(std::int64_t time_ms) {
  std::erase_if(producers_, [&](const auto& producer) { return producer.second.last_timestamp < time_ms; });
}

void Log::truncate(std::int64_t offset) {
  std::erase_if(batches_, [&](const Batch& batch) { return batch.header.base_offset >= offset; });
  end_ = offset;
  for (std::int64_t& first : epoch_starts_) first = std::min(first, offset);
  elect();
  producers_.clear();
  for (const Batch& batch : batches_) remember(batch.header);
}

void Log::delete_before(std::int64_t offset) {
  std::erase_if(batches_, [&](const Batch& batch) { return batch.header.end_offset() <= offset; });
  start_ = offset;
}

void Log::clean(const std::function<bool(const Record&)>& removes) {
  for (Batch& batch : batches_) {
    if (batch.header.control || batch.header.end_offset() >= stable_end()) continue;
    if (std::erase_if(batch.records, std::ref(removes)) > 0) encode(batch);
  }
  std::erase_if(batches_, [](const Batch& batch) { return batch.records.empty(); });
}

void Log::keep_last_of_each_key() {
  std::map<std::string, std::int64_t> last;
  for (const Batch& batch : batches_) {
    for (const Record& record : batch.records) last[record.key] = record.offset;
  }
  clean([&](const Record& record) { return record.offset < last.at(record.key); });
}

}  // namespace antipode::mirror::model
