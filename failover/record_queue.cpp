#include "failover/record_queue.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace antipode::failover {

void RecordQueue::add(protocol::Committed records) {
  unread_.from = std::max(unread_.from, records.next.value);
  for (const auto& [span, epoch] : records.spans) {
    if (!spans_.empty() && spans_.back().end() == span.first) {
      spans_.back().count += span.count;
    } else {
      spans_.push_back(span);
    }
  }
  for (protocol::Batch& batch : records.batches) {
    bytes_ += batch.size();
    batches_.push_back(std::move(batch));
  }
  borrowed_ += records.batches.size();
}

void RecordQueue::release_buffers() {
  const auto waiting = std::views::drop(batches_, batches_.size() - std::min(batches_.size(), borrowed_));
  borrowed_ = 0;
  std::size_t size = 0;
  for (const protocol::Batch& batch : waiting) size += batch.payload.size();
  if (size == 0) return;
  std::string joined;
  joined.reserve(size);
  for (const protocol::Batch& batch : waiting) joined += batch.payload.view();
  const Slice copy(std::move(joined));
  ByteReader parts(copy.view());
  for (protocol::Batch& batch : waiting) batch.payload = copy.share(parts.bytes(batch.payload.size()));
}

std::int64_t RecordQueue::head() const {
  return spans_.empty() || spans_.front().first.value >= unread_.to ? ended : spans_.front().first.value;
}

const protocol::Batch* RecordQueue::whole_batch() const {
  if (next_ < unpacked_.size() || batches_.empty()) return nullptr;
  const std::int32_t count = batches_.front().record_count;
  return count <= spans_.front().count && head() + count <= unread_.to ? &batches_.front() : nullptr;
}

void RecordQueue::pop_batch() {
  advance(batches_.front().record_count);
  drop_batch();
}

Result<> RecordQueue::unpack() {
  if (next_ < unpacked_.size()) return {};
  contents_.clear();
  unpacked_.clear();
  next_ = 0;
  const auto keep = [this](std::optional<std::string_view> bytes) {
    const Field field{contents_.size(), bytes.transform(&std::string_view::size)};
    contents_ += bytes.value_or("");
    return field;
  };
  const auto read = protocol::for_each_record(batches_.front(), [&](const protocol::Record& record) {
    // One byte is a count of no headers.
    const std::string_view headers = record.headers.size() > 1 ? record.headers : "";
    unpacked_.push_back({record.timestamp, keep(record.key), keep(record.value), keep(headers)});
  });
  if (!read) return fail(fmt::format("the batch at offset {} is unreadable: {}", head(), read.error().what));
  drop_batch();
  return {};
}

protocol::Record RecordQueue::front() const {
  const auto view = [this](const Field& field) {
    return field.size.transform(
        [&](std::size_t size) { return std::string_view(contents_).substr(field.start, size); });
  };
  const Unpacked& record = unpacked_[next_];
  return {head(), record.timestamp, view(record.key), view(record.value), *view(record.headers)};
}

void RecordQueue::pop() {
  ++next_;
  advance(1);
}

void RecordQueue::drop_batch() {
  bytes_ -= batches_.front().size();
  batches_.pop_front();
}

void RecordQueue::advance(std::int64_t count) {
  SourceSpan& span = spans_.front();
  span = {span.first + count, span.count - count};
  if (span.count == 0) spans_.pop_front();
}

}  // namespace antipode::failover
