#include "storage/producers.h"

#include <fmt/format.h>

#include <algorithm>

#include "protocol/records.h"
#include "storage/errors.h"

namespace antipode::storage {
namespace {

constexpr std::size_t remembered_batches = 5;
constexpr std::string_view abort_key{"\0\0\0\0", 4};
constexpr std::string_view commit_key{"\0\0\0\1", 4};

bool is_abort(const protocol::LogEntry& marker) {
  bool abort = false;
  const auto visit = [&](const protocol::Record& record) { abort = record.key == abort_key; };
  return protocol::for_each_record(marker, visit) && abort;
}

}  // namespace

std::string encode_marker(Producer producer, bool commit, std::int32_t coordinator_epoch, std::int64_t timestamp) {
  std::string value(2, '\0');  // Its version.
  append_big_endian(value, coordinator_epoch);
  protocol::BatchBuilder builder(protocol::Codec::none);
  builder.add({.timestamp = timestamp, .key = commit ? commit_key : abort_key, .value = value});
  const Slice payload = builder.finish().payload;
  const auto header = protocol::encode_header({.transactional = true,
                                               .control = true,
                                               .base_timestamp = timestamp,
                                               .max_timestamp = timestamp,
                                               .producer = producer,
                                               .record_count = 1},
                                              payload.view());
  return std::string(header.begin(), header.end()).append(payload.view());
}

Result<std::optional<Appended>> Producers::check(const protocol::BatchHeader& header) const {
  const Producer& producer = header.producer;
  if (producer.id < 0 ? header.transactional : producer.epoch < 0 || (!header.control && header.base_sequence < 0)) {
    return refuse(ErrorCode::invalid_record, "the batch lacks its producer id, epoch or sequence");
  }
  const auto found = producers_.find(producer.id);
  if (found == producers_.end()) return std::nullopt;
  const State& state = found->second;
  if (producer.epoch < state.epoch) {
    return refuse(ErrorCode::invalid_producer_epoch,
                  fmt::format("producer {} sent epoch {}, but is at {}", producer.id, producer.epoch, state.epoch));
  }
  if (header.control) return std::nullopt;

  std::int32_t expected = 0;
  if (producer.epoch == state.epoch) {
    for (const Sent& sent : state.recent) {
      if (sent.sequence == header.base_sequence && sent.last_offset_delta == header.last_offset_delta) {
        return Appended{sent.base_offset, sent.base_offset + sent.last_offset_delta + 1, true};
      }
      expected = static_cast<std::int32_t>((std::int64_t{sent.sequence} + sent.last_offset_delta + 1) % (1LL << 31U));
    }
  }
  if (header.base_sequence != expected) {
    return refuse(ErrorCode::out_of_order_sequence_number, fmt::format("producer {} sent sequence {}, but {} is next",
                                                                       producer.id, header.base_sequence, expected));
  }
  if (state.open_from >= 0 && !header.transactional) {
    return refuse(ErrorCode::invalid_txn_state,
                  fmt::format("producer {} wrote outside its open transaction", producer.id));
  }
  return std::nullopt;
}

void Producers::add(const protocol::LogEntry& entry, std::int64_t now_ms) {
  const protocol::BatchHeader& header = entry.header;
  if (header.producer.id < 0) return;
  State& state = producers_[header.producer.id];
  if (state.epoch != header.producer.epoch) state.recent.clear();
  state.epoch = header.producer.epoch;
  state.seen_ms = now_ms;
  if (header.control) {
    if (state.open_from >= 0) end_transaction(state, entry);
    return;
  }
  if (state.recent.size() == remembered_batches) state.recent.erase(state.recent.begin());
  state.recent.push_back({header.base_sequence, header.last_offset_delta, header.base_offset});
  if (header.transactional && state.open_from < 0) {
    state.open_from = header.base_offset;
    open_.emplace(header.base_offset, header.producer.id);
  }
}

void Producers::end_transaction(State& state, const protocol::LogEntry& marker) {
  const Ended ended{{marker.header.producer.id, std::exchange(state.open_from, -1), marker.header.base_offset}};
  open_.erase(ended.first_offset);
  ending_.push_back(ended);
  if (!is_abort(marker)) return;
  aborted_.push_back(ended);
  longest_aborted_ = std::max(longest_aborted_, ended.marker_offset - ended.first_offset);
}

std::int64_t Producers::stable_offset(std::int64_t durable_end) const {
  std::int64_t stable = open_.empty() ? durable_end : std::min(durable_end, open_.begin()->first);
  for (const Ended& ended : ending_) {
    if (ended.marker_offset >= durable_end) stable = std::min(stable, ended.first_offset);
  }
  return stable;
}

void Producers::note_durable(std::int64_t durable_end) {
  std::erase_if(ending_, [&](const Ended& ended) { return ended.marker_offset < durable_end; });
  if (ending_.empty()) ending_.shrink_to_fit();
}

std::vector<OpenTransaction> Producers::open_transactions() const {
  std::vector<OpenTransaction> open;
  open.reserve(open_.size());
  for (const auto& [first_offset, id] : open_) open.push_back({{id, producers_.at(id).epoch}, first_offset});
  return open;
}

std::vector<AbortedTransaction> Producers::aborted(std::int64_t from, std::int64_t to) const {
  std::vector<AbortedTransaction> found;
  for (auto at = std::ranges::lower_bound(aborted_, from, {}, &Ended::marker_offset);
       at != aborted_.end() && at->marker_offset - longest_aborted_ < to; ++at) {
    if (at->first_offset < to) found.push_back(*at);
  }
  return found;
}

void Producers::forget_aborted_before(std::int64_t marker_offset) {
  aborted_.erase(aborted_.begin(), std::ranges::lower_bound(aborted_, marker_offset, {}, &Ended::marker_offset));
}

void Producers::forget_idle_since(std::int64_t wall_ms) {
  std::erase_if(producers_,
                [&](const auto& entry) { return entry.second.open_from < 0 && entry.second.seen_ms < wall_ms; });
}

void Producers::restore() {
  for (const auto& [id, state] : producers_) {
    if (state.open_from >= 0) open_.emplace(state.open_from, id);
  }
}

}  // namespace antipode::storage
