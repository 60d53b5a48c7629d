#include "cluster/journal_writer.h"

#include <fmt/format.h>

#include "cluster/produce.h"
#include "protocol/records.h"
#include "protocol/transaction_messages.h"

namespace antipode::cluster {

using protocol::ErrorCode;

JournalWriter::JournalWriter(Cluster& cluster, Place place)
    : cluster_(cluster),
      place_(std::move(place)),
      queued_(cluster.loop()),
      progressed_(cluster.loop()),
      tasks_(cluster.loop()) {
  tasks_.spawn(run());
}

JournalWriter::Ticket JournalWriter::append(offsets::Entries entries) {
  if (entries.empty()) return appended_;
  queue_.push_back(std::move(entries));
  queued_.notify();
  return ++appended_;
}

Task<Result<std::int64_t>> JournalWriter::written(Ticket ticket) {
  while (written_ < ticket && !failed_) co_await progressed_.wait();
  if (failed_) co_return fail(*trouble_);
  co_return end_offset_;
}

Task<> JournalWriter::run() {
  Backoff backoff;
  while (!failed_) {
    while (queue_.empty()) co_await queued_.wait();
    const protocol::Batch batch = take_batch();
    const Ticket last = appended_ - queue_.size();
    auto offset = co_await try_write(batch);
    // The broker drops a repeat of the same sequence: these timestamps are fresh, so it remembers the producer.
    while (!offset && offset.error().outcome != Outcome::refused) {
      trouble_ = offset.error();
      co_await backoff.wait(cluster_.loop());
      co_await cluster_.refresh();
      offset = co_await try_write(batch);
    }
    if (offset) {
      trouble_.reset();
      written_ = last;
      end_offset_ = *offset + batch.record_count;
      sequence_ = static_cast<std::int32_t>((std::int64_t{sequence_} + batch.record_count) % (std::int64_t{1} << 31U));
    } else {
      trouble_ = offset.error();
      failed_ = true;
    }
    progressed_.notify();
  }
}

protocol::Batch JournalWriter::take_batch() {
  constexpr std::size_t usual_bytes = 512 << 10;
  constexpr std::size_t most_bytes = 4 << 20;
  protocol::BatchBuilder builder(protocol::Codec::none);
  const std::int64_t now_ms = cluster_.loop().wall_ms();
  while (!queue_.empty() && builder.uncompressed_size() < usual_bytes) {
    offsets::Entries& entries = queue_.front();
    auto entry = entries.begin();
    for (; entry != entries.end() && builder.uncompressed_size() < most_bytes; ++entry) {
      builder.add({.timestamp = now_ms, .key = entry->key, .value = entry->value});
    }
    entries.erase(entries.begin(), entry);
    if (entries.empty()) queue_.pop_front();
  }
  return builder.finish();
}

Task<Result<std::int64_t>> JournalWriter::try_write(const protocol::Batch& batch) {
  const auto leader = cluster_.metadata().leader(place_);
  if (!leader) co_return fail(leader.error());
  net::Connection& broker = cluster_.connection(leader->address, Purpose::journal_write);
  const auto refusal = [&](ErrorCode code) {
    return fail(to_error(code, fmt::format("writing to '{}' on '{}'", place_.topic, cluster_.name())));
  };

  if (auto ready = co_await broker.ready(); !ready) co_return fail(ready.error());
  if (!idempotent() && broker.version(protocol::InitProducerIdRequest::api)) {
    const auto granted = co_await broker.call(protocol::InitProducerIdRequest{});
    if (!granted) co_return fail(granted.error());
    if (granted->error_code != ErrorCode::none) co_return refusal(granted->error_code);
    producer_ = {granted->producer_id, granted->producer_epoch};
  }
  auto request = blank_produce();
  add_batch(request, place_, batch, producer_, idempotent() ? sequence_ : -1);
  const auto response = co_await broker.call(std::move(request), replication_time);
  if (!response) co_return fail(response.error());
  if (response->responses.empty() || response->responses.front().partition_responses.empty()) {
    co_return refusal(ErrorCode::unknown_server_error);
  }
  const auto& answer = response->responses.front().partition_responses.front();
  if (answer.error_code != ErrorCode::none) co_return refusal(answer.error_code);
  co_return answer.base_offset;
}

}  // namespace antipode::cluster
