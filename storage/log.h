#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/ids.h"
#include "base/loop.h"
#include "base/result.h"
#include "protocol/batch.h"

namespace antipode::storage {

inline constexpr std::int32_t leader_epoch = 0;

struct Appended {
  std::int64_t base_offset = 0;
  std::int64_t end_offset = 0;  // Pass this to wait_durable.
  bool duplicate = false;       // The producer had sent it before, and these are its first offsets.
};

struct AbortedTransaction {
  std::int64_t producer_id = -1;
  std::int64_t first_offset = 0;
  std::int64_t marker_offset = 0;

  bool operator==(const AbortedTransaction&) const = default;
};

struct OpenTransaction {
  Producer producer;
  std::int64_t first_offset = 0;

  bool operator==(const OpenTransaction&) const = default;
};

// Bytes for sendfile, which were in the page cache a moment ago. They stay valid while `owner` is held, even if the
// segment is deleted.
struct FileRange {
  std::shared_ptr<const void> owner;
  int descriptor = -1;
  std::int64_t position = 0;
  std::size_t size = 0;
};

struct ReadRequest {
  std::int64_t offset = 0;
  std::size_t max_bytes = std::size_t{1} << 20U;
  bool at_least_one = true;       // Gives the first batch even if it exceeds `max_bytes`.
  bool committed_only = false;    // Stops at the last stable offset, and lists aborted transactions.
  bool allow_file_range = false;  // Large reads of recent data then give `range` instead of `bytes`.
};

// Whole batches from one segment, so there may be more to read at once. The first may start before the offset asked
// for, or after it if there is a gap.
struct Fetched {
  Slice bytes;
  std::optional<FileRange> range;
  std::int64_t next_offset = 0;  // After the last batch; the offset asked for if there is none.
  std::vector<AbortedTransaction> aborted;

  [[nodiscard]] std::size_t size() const { return range ? range->size : bytes.size(); }
};

struct TimedOffset {
  std::int64_t offset = 0;
  std::int64_t timestamp = -1;

  bool operator==(const TimedOffset&) const = default;
};

// One partition's log. Call it on the loop's thread only, while its Store exists, and hold it while awaiting it. Any
// task may be cancelled. Every Error carries Kafka's code: UNKNOWN_TOPIC_OR_PARTITION once the topic is deleted, and
// KAFKA_STORAGE_ERROR for damage or a failing disk.
class Log {
 public:
  virtual ~Log() = default;

  // Appending never waits, so batches land in call order. They become durable within milliseconds, and only then
  // visible. `batch` is exactly one v2 batch: its framing and CRC are checked here, its records are not.

  // A client's batch, under Kafka's rules for idempotent and transactional producers. Gives it the next offsets.
  virtual Result<Appended> append(Slice batch) = 0;
  // A mirror's batch, at its own offsets, which must not lie before appended_offset(). It may have holes or no records.
  // It must not be transactional or a marker; its producer fields are cleared.
  virtual Result<Appended> append_at(Slice batch) = 0;
  // The same for a batch in two parts, whose payload the caller vouches for. It gets a new CRC.
  virtual Result<Appended> append_mirrored(protocol::BatchHeader header, Slice payload) = 0;
  // Covers the offsets up to `end_offset` with an empty batch. Does nothing if the log already reaches that far.
  virtual Result<Appended> skip_to(std::int64_t end_offset) = 0;
  // Ends the producer's transaction, if it has one here, and shuts out its older epochs.
  virtual Result<Appended> append_marker(Producer producer, bool commit, std::int32_t coordinator_epoch = 0) = 0;
  // Waits until all before `end_offset` survives power loss. An error is in doubt: the batches are kept, and written
  // once the disk works again. Until then appends are refused.
  virtual Task<Result<>> wait_durable(std::int64_t end_offset) = 0;

  [[nodiscard]] virtual std::int64_t start_offset() const = 0;
  // The end of what is durable: the high watermark.
  [[nodiscard]] virtual std::int64_t end_offset() const = 0;
  [[nodiscard]] virtual std::int64_t last_stable_offset() const = 0;
  // The offset that the next append gets.
  [[nodiscard]] virtual std::int64_t appended_offset() const = 0;
  [[nodiscard]] virtual std::int64_t size_bytes() const = 0;
  // As appended, durable or not.
  [[nodiscard]] virtual std::vector<OpenTransaction> open_transactions() const = 0;
  // Set if the log was found damaged at the start, or has been deleted. It then serves nothing, and its offsets mean
  // nothing.
  [[nodiscard]] virtual const std::optional<Error>& unavailable() const = 0;

  // OFFSET_OUT_OF_RANGE outside start_offset() to appended_offset(). Does not suspend if there is nothing to read.
  virtual Task<Result<Fetched>> read(ReadRequest request) = 0;
  // The first durable record whose timestamp is at least `timestamp`.
  virtual Task<Result<std::optional<TimedOffset>>> find_time(std::int64_t timestamp) = 0;
  // Notifies `signal` whenever the log's visible offsets move or it is deleted, until `unwatch`. See Watch.
  virtual void watch(Signal& signal) = 0;
  virtual void unwatch(Signal& signal) = 0;

  // DeleteRecords: durably raises the start to `offset`, at most end_offset(), and gives the new start.
  virtual Task<Result<std::int64_t>> delete_before(std::int64_t offset) = 0;
  // While the disk has room, retention and tombstone expiry spare all from `offset` on. No offset releases the hold.
  // Holds are saved with the log's checkpoints.
  virtual void hold(const std::string& holder, std::optional<std::int64_t> offset) = 0;
  [[nodiscard]] virtual const std::map<std::string, std::int64_t>& holds() const = 0;
};

// Watches a log for as long as it lives. A long poll has one for each partition, all with the same signal.
class Watch {
 public:
  Watch(std::shared_ptr<Log> log, Signal& signal) : log_(std::move(log)), signal_(&signal) { log_->watch(signal); }
  Watch(Watch&&) noexcept = default;
  Watch& operator=(Watch&&) = delete;
  ~Watch() {
    if (log_) log_->unwatch(*signal_);
  }

 private:
  std::shared_ptr<Log> log_;
  Signal* signal_;
};

}  // namespace antipode::storage
