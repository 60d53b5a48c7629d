#include "storage/partition_log.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "protocol/entry_layout.h"
#include "storage/segment_reader.h"

namespace antipode::storage {
namespace {

constexpr std::int64_t max_unwritten_bytes = std::int64_t{256} << 20U;
constexpr std::int64_t max_offset = std::int64_t{1} << 62U;  // Leaves room to append to a mirror's log.

}  // namespace

PartitionLog::PartitionLog(Shared& shared, PartitionId id, TopicPartition name, const Policy& policy,
                           Result<LogState> recovered)
    : shared_(shared), id_(id), name_(std::move(name)), policy_(policy), progress_(shared.loop), upkeep_(shared.loop) {
  if (!recovered) {
    unavailable_ = report(recovered.error());
    return;
  }
  state_ = std::move(*recovered);
  durable_end_ = state_.end;
  shared_.unsaved_bytes += state_.unsaved_bytes;
  if (state_.unsaved_bytes > 0) note_unsaved();
}

// Names the partition, and logs the error unless it repeats the last.
Error PartitionLog::report(Error error) {
  error.what = fmt::format("{}: {}", name_, error.what);
  if (std::exchange(last_reported_, error.what) != error.what) log::error("{}", error.text());
  return error;
}

Result<> PartitionLog::check_writable() const {
  if (unavailable_) return fail(*unavailable_);
  if (write_failure_) return fail(*write_failure_);
  if (shared_.unwritten_bytes > max_unwritten_bytes) {
    return fail({.what = fmt::format("{}: over {} bytes are waiting for the disk", name_, max_unwritten_bytes),
                 .fix = "write more slowly, or use acks=all",
                 .outcome = Outcome::retryable,
                 .code = std::to_underlying(ErrorCode::kafka_storage_error)});
  }
  return {};
}

Result<protocol::LogEntry> PartitionLog::parse(const Slice& batch) const {
  if (Result<> writable = check_writable(); !writable) return fail(std::move(writable.error()));
  Result<protocol::LogEntry> entry = protocol::LogReader(batch.view()).next();
  if (!entry) return refuse(ErrorCode::corrupt_message, entry.error().what);
  if (entry->magic != 2 || entry->bytes.size() != batch.size()) {
    return refuse(ErrorCode::invalid_record, "a partition takes exactly one batch in message format v2");
  }
  if (entry->header.control) return refuse(ErrorCode::invalid_record, "only the coordinator writes markers");
  return entry;
}

Result<Appended> PartitionLog::append(Slice batch) {
  return parse(batch).and_then([&](const protocol::LogEntry& entry) -> Result<Appended> {
    if (!entry.header.dense()) return refuse(ErrorCode::invalid_record, "the batch's offsets do not match its records");
    return append_next(batch, entry);
  });
}

Result<Appended> PartitionLog::append_marker(Producer producer, bool commit, std::int32_t coordinator_epoch) {
  const Slice marker(encode_marker(producer, commit, coordinator_epoch, shared_.loop.wall_ms()));
  return check_writable().and_then([&] { return append_next(marker, *protocol::peek_entry(marker.view())); });
}

Result<Appended> PartitionLog::append_next(const Slice& batch, protocol::LogEntry entry) {
  const Result<std::optional<Appended>> repeat = state_.producers.check(entry.header);
  if (!repeat) return fail(repeat.error());
  if (*repeat) return **repeat;
  entry.header.base_offset = state_.end;
  // The CRC covers neither of the two fields that change.
  Write::Batch stored{.payload = batch.share(entry.bytes.substr(protocol::batch_header_size))};
  entry.bytes.copy(stored.header.data(), stored.header.size());
  store_big_endian(&stored.header[protocol::layout::base_offset.position], state_.end);
  store_big_endian(&stored.header[protocol::layout::leader_epoch.position], leader_epoch);
  return push(entry, std::move(stored));
}

Result<Appended> PartitionLog::append_at(Slice batch) {
  return parse(batch).and_then([&](const protocol::LogEntry& entry) {
    return append_mirrored(entry.header, batch.share(entry.bytes.substr(protocol::batch_header_size)));
  });
}

Result<Appended> PartitionLog::skip_to(std::int64_t end_offset) {
  return check_writable().and_then([&]() -> Result<Appended> {
    if (end_offset <= state_.end) return Appended{.base_offset = state_.end, .end_offset = state_.end};
    const std::int64_t count =
        std::min<std::int64_t>(end_offset - state_.end, std::numeric_limits<std::int32_t>::max());
    return append_mirrored(
        {.base_offset = end_offset - count, .last_offset_delta = static_cast<std::int32_t>(count - 1)}, {});
  });
}

Result<Appended> PartitionLog::append_mirrored(protocol::BatchHeader header, Slice payload) {
  if (auto writable = check_writable(); !writable) return fail(std::move(writable.error()));
  if (header.transactional) return refuse(ErrorCode::invalid_record, "a mirrored batch cannot be transactional");
  if (header.base_offset < state_.end || header.end_offset() > max_offset) {
    return refuse(ErrorCode::offset_out_of_range, fmt::format("{}: a batch at offset {} must lie between {} and {}",
                                                              name_, header.base_offset, state_.end, max_offset));
  }
  header.leader_epoch = leader_epoch;
  header.producer = {};
  header.base_sequence = header.base_offset > state_.end ? gap_check(header.base_offset) : -1;
  const auto encoded = protocol::encode_header(header, payload.view());
  return push({.header = header}, {.header = encoded, .payload = std::move(payload)});
}

bool PartitionLog::is_old(const Segment& segment) const {
  const std::int64_t limit = std::min(policy_.segment_ms, policy_.compacts ? policy_.max_compaction_lag_ms : no_limit);
  return shared_.loop.wall_ms() - segment.created_ms >= limit;
}

Appended PartitionLog::push(const protocol::LogEntry& entry, Write::Batch batch) {
  const auto size = static_cast<std::int64_t>(batch.header.size() + batch.payload.size());
  const std::int64_t now_ms = shared_.loop.wall_ms();
  Segment* last = state_.segments.empty() ? nullptr : state_.segments.back().get();
  if (last != nullptr && (last->size + size > policy_.segment_bytes || is_old(*last))) last->sealed = true;
  if (last == nullptr || last->sealed) state_.segments.push_back(Segment::make(state_.end, 0, now_ms));

  const std::shared_ptr<Segment>& segment = state_.segments.back();
  if (writes_.empty() || writes_.back()->taken || writes_.back()->segment != segment) {
    writes_.push_back(std::make_shared<Write>(id_, folder(), segment, segment->size));
  }
  state_.add(entry, size, now_ms);
  Write& write = *writes_.back();
  write.batches.push_back(std::move(batch));
  write.size += size;
  write.end_offset = state_.end;

  shared_.unwritten_bytes += size;
  shared_.unsaved_bytes += size;
  note_unsaved();
  shared_.flusher->enqueue(shared_from_this());
  return {.base_offset = entry.header.base_offset, .end_offset = state_.end};
}

void PartitionLog::on_written(const Result<>& result) {
  if (unavailable_) return;
  progress_.notify();
  shared_.written.notify();
  // Bytes that wait for a failing disk do not count, or they would stall the writers of all other logs.
  const auto count_waiting = [&](std::int64_t sign) {
    for (const auto& write : writes_) shared_.unwritten_bytes += sign * write->size;
  };
  if (!result) {
    if (!write_failure_) count_waiting(-1);
    write_failure_ = std::make_unique<Error>(report(result.error()));
    return;
  }
  if (std::exchange(write_failure_, nullptr)) {
    count_waiting(+1);
    last_reported_.clear();
    log::info("{}: writing works again", name_);
  }
  const Write& write = *writes_.front();
  write.segment->durable_size = write.position + write.size;
  durable_end_ = write.end_offset;
  shared_.unwritten_bytes -= write.size;
  writes_.erase(writes_.begin());
  state_.producers.note_durable(durable_end_);
  if (shared_.unsaved_bytes > shared_.options.checkpoint_bytes) shared_.checkpoint_due.notify();
  notify();
}

Task<Result<>> PartitionLog::wait_durable(std::int64_t end_offset) {
  ensure(end_offset <= state_.end, "only what is appended becomes durable");
  for (;;) {
    if (unavailable_) co_return fail(*unavailable_);
    if (durable_end_ >= end_offset) co_return {};
    if (write_failure_) {
      Error error = *write_failure_;
      error.outcome = Outcome::in_doubt;
      co_return fail(std::move(error));
    }
    shared_.flusher->hurry();
    co_await progress_.wait();
  }
}

std::int64_t PartitionLog::last_stable_offset() const {
  return std::max(start_offset(), state_.producers.stable_offset(durable_end_));
}

std::int64_t PartitionLog::size_bytes() const {
  std::int64_t size = 0;
  for (const auto& segment : state_.segments) size += segment->size;
  return size;
}

std::vector<OpenTransaction> PartitionLog::open_transactions() const { return state_.producers.open_transactions(); }

std::shared_ptr<Segment> PartitionLog::segment_after(std::int64_t offset) const {
  const auto found = std::ranges::upper_bound(state_.segments, offset, {}, &Segment::end);
  return found == state_.segments.end() ? nullptr : *found;
}

Task<Result<Fetched>> PartitionLog::read(ReadRequest request) {
  for (;;) {
    if (unavailable_) co_return fail(*unavailable_);
    if (request.offset < start_offset() || request.offset > state_.end) {
      co_return refuse(ErrorCode::offset_out_of_range, fmt::format("{}: offset {} is outside {} to {}", name_,
                                                                   request.offset, start_offset(), durable_end_));
    }
    const std::int64_t limit = request.committed_only ? last_stable_offset() : durable_end_;
    if (request.offset >= limit || (request.max_bytes == 0 && !request.at_least_one)) {
      co_return Fetched{.next_offset = request.offset};
    }
    const std::shared_ptr<Segment> segment = segment_after(request.offset);
    const SegmentReader reader(shared_.disk, folder(), segment);
    auto fetched = co_await off_loop(shared_.loop, [reader, request, limit] { return reader.read(request, limit); });
    // Its file, or the aborted transactions that go with it, may be gone.
    if (segment->retired || unavailable_ || request.offset < start_offset()) continue;
    if (!fetched) co_return fail(report(fetched.error()));
    if (request.committed_only && fetched->size() > 0) {
      fetched->aborted = state_.producers.aborted(request.offset, fetched->next_offset);
    }
    co_return fetched;
  }
}

Task<Result<std::optional<TimedOffset>>> PartitionLog::find_time(std::int64_t timestamp) {
  for (std::int64_t from = 0;;) {
    if (unavailable_) co_return fail(*unavailable_);
    from = std::max(from, start_offset());
    if (from >= durable_end_) co_return std::nullopt;
    const std::shared_ptr<Segment> segment = segment_after(from);
    const std::int64_t searched_to = std::min(segment->end, durable_end_);
    const bool is_last = searched_to == durable_end_;
    if (segment->max_timestamp >= timestamp) {
      const SegmentReader reader(shared_.disk, folder(), segment);
      auto found =
          co_await off_loop(shared_.loop, [reader, timestamp, from] { return reader.find_time(timestamp, from); });
      if (segment->retired || unavailable_) continue;
      if (!found) co_return fail(report(found.error()));
      if (*found) co_return found;
    }
    if (is_last) co_return std::nullopt;
    from = searched_to;
  }
}

void PartitionLog::unwatch(Signal& signal) {
  if (const auto found = std::ranges::find(watchers_, &signal); found != watchers_.end()) watchers_.erase(found);
}

void PartitionLog::notify() {
  for (Signal* watcher : watchers_) watcher->notify();
}

void PartitionLog::mark_deleted() {
  unavailable_ = refuse(ErrorCode::unknown_topic_or_partition, fmt::format("{} has been deleted", name_)).error();
  for (const auto& write : std::exchange(writes_, {})) shared_.unwritten_bytes -= write_failure_ ? 0 : write->size;
  shared_.unsaved_bytes -= std::exchange(state_.unsaved_bytes, 0);
  shared_.written.notify();
  progress_.notify();
  notify();
}

}  // namespace antipode::storage
