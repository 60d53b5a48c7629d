#pragma once

#include <cstdint>
#include <deque>
#include <expected>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "protocol/batch.h"
#include "protocol/log_messages.h"

namespace antipode::mirror::model {

struct Record {
  std::int64_t offset = 0;
  std::int64_t timestamp = -1;
  std::string key;
  std::optional<std::string> value;

  bool operator==(const Record&) const = default;
};

struct Batch {
  protocol::BatchHeader header;
  std::vector<Record> records;
  std::string bytes;
  bool past_fence = false;  // A marker had shut out its epoch, and the broker had forgotten that.
};

// One partition as its leader keeps it. Whatever is appended is replicated at once.
class Log {
 public:
  [[nodiscard]] std::int64_t start() const { return start_; }
  [[nodiscard]] std::int64_t end() const { return end_; }
  [[nodiscard]] std::int64_t stable_end() const;
  [[nodiscard]] std::int32_t leader_epoch() const { return static_cast<std::int32_t>(epoch_starts_.size()) - 1; }
  [[nodiscard]] std::vector<Batch>& batches() { return batches_; }

  // Numbers the records and appends them, with no questions asked.
  void append(protocol::BatchHeader header, std::vector<Record> records);
  // Checks the producer's epoch and sequence, if it is still remembered.
  std::expected<std::int64_t, protocol::ErrorCode> produce(const protocol::LogEntry& entry);
  void mark(Producer producer, bool commit, std::int64_t now_ms);
  [[nodiscard]] protocol::FetchResponse::Partition fetch(const protocol::FetchRequest::Partition& asked,
                                                         bool committed_only, std::size_t most_batches) const;

  // Producers go by the time of their last record, not of their last request.
  void forget_producers_before(std::int64_t time_ms);
  void elect() { epoch_starts_.push_back(end_); }
  // An unclean election. `offset` starts a batch.
  void truncate(std::int64_t offset);
  void delete_before(std::int64_t offset);
  // Cleans all but the last batch. Batches keep their offset ranges, unless nothing is left of them.
  void clean(const std::function<bool(const Record&)>& removes);
  void keep_last_of_each_key();

 private:
  struct ProducerState {
    std::int16_t epoch = -1;
    std::int64_t last_timestamp = -1;
    std::deque<protocol::BatchHeader> recent;
  };
  struct Aborted {
    protocol::FetchResponse::AbortedTransaction transaction;
    std::int64_t marker = 0;
  };
  void remember(const protocol::BatchHeader& header);

  std::vector<Batch> batches_;
  std::int64_t start_ = 0;
  std::int64_t end_ = 0;
  std::vector<std::int64_t> epoch_starts_{0};
  std::map<std::int64_t, ProducerState> producers_;
  std::map<std::int64_t, std::int16_t> marked_epochs_;
  std::map<std::int64_t, std::int64_t> open_transactions_;  // Their first offsets, by producer id.
  std::vector<Aborted> aborted_;
};

}  // namespace antipode::mirror::model
