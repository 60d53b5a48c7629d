#pragma once

#include <memory>
#include <string>
#include <vector>

#include "storage/flusher.h"
#include "storage/log.h"
#include "storage/log_state.h"
#include "storage/store.h"
#include "storage/waiting.h"

namespace antipode::storage {

class Compactor;

// What the logs of one store share.
struct Shared {
  Loop& loop;
  StoreOptions options;
  std::shared_ptr<Disk> disk;
  std::int64_t unwritten_bytes = 0;
  std::int64_t unsaved_bytes = 0;
  Signal written{loop};
  Signal checkpoint_due{loop};
  std::unique_ptr<Flusher> flusher;
  TaskGroup* tasks = nullptr;  // The store's.
};

// Appending and reading are in partition_log.cpp; checkpoints, retention and compaction in partition_upkeep.cpp.
class PartitionLog final : public Log, public Flusher::Client, public std::enable_shared_from_this<PartitionLog> {
 public:
  PartitionLog(Shared& shared, PartitionId id, TopicPartition name, const Policy& policy, Result<LogState> recovered);

  Result<Appended> append(Slice batch) override;
  Result<Appended> append_at(Slice batch) override;
  Result<Appended> append_mirrored(protocol::BatchHeader header, Slice payload) override;
  Result<Appended> skip_to(std::int64_t end_offset) override;
  Result<Appended> append_marker(Producer producer, bool commit, std::int32_t coordinator_epoch) override;
  Task<Result<>> wait_durable(std::int64_t end_offset) override;

  [[nodiscard]] std::int64_t start_offset() const override { return state_.start.offset; }
  [[nodiscard]] std::int64_t end_offset() const override { return durable_end_; }
  [[nodiscard]] std::int64_t last_stable_offset() const override;
  [[nodiscard]] std::int64_t appended_offset() const override { return state_.end; }
  [[nodiscard]] std::int64_t size_bytes() const override;
  [[nodiscard]] std::vector<OpenTransaction> open_transactions() const override;
  [[nodiscard]] const std::optional<Error>& unavailable() const override { return unavailable_; }

  Task<Result<Fetched>> read(ReadRequest request) override;
  Task<Result<std::optional<TimedOffset>>> find_time(std::int64_t timestamp) override;
  void watch(Signal& signal) override { watchers_.push_back(&signal); }
  void unwatch(Signal& signal) override;

  Task<Result<std::int64_t>> delete_before(std::int64_t offset) override;
  void hold(const std::string& holder, std::optional<std::int64_t> offset) override;
  [[nodiscard]] const std::map<std::string, std::int64_t>& holds() const override { return state_.holds; }

  // The rest is for the store, which holds the log during each task and cancels none while it lives.
  void set_policy(const Policy& policy) { policy_ = policy; }
  [[nodiscard]] std::int64_t unsaved_bytes() const { return state_.unsaved_bytes; }
  // Since when the checkpoint has been out of date; Time::max() if it is not, or cannot be written now.
  [[nodiscard]] Time unsaved_since() const { return upkeep_.taken() || unavailable_ ? Time::max() : unsaved_since_; }
  Task<Result<>> checkpoint();
  Task<Result<>> apply_retention(bool honour_holds);
  Task<Result<>> compact(bool honour_holds);
  // Refuses all use from now on.
  void mark_deleted();
  // Waits until upkeep no longer touches the files.
  Task<> finish_upkeep();

 private:
  using Segments = std::vector<std::shared_ptr<Segment>>;

  std::shared_ptr<Write> next_write() override { return writes_.empty() ? nullptr : writes_.front(); }
  void on_written(const Result<>& result) override;

  [[nodiscard]] Result<> check_writable() const;
  [[nodiscard]] Result<protocol::LogEntry> parse(const Slice& batch) const;
  Result<Appended> append_next(const Slice& batch, protocol::LogEntry entry);
  Appended push(const protocol::LogEntry& entry, Write::Batch batch);
  [[nodiscard]] bool is_old(const Segment& segment) const;
  [[nodiscard]] std::shared_ptr<Segment> segment_after(std::int64_t offset) const;
  [[nodiscard]] std::string folder() const { return shared_.disk->folder_of(id_); }
  [[nodiscard]] Error report(Error error);
  void notify();

  void note_unsaved();
  Task<Result<>> save_checkpoint();
  static Task<Result<std::int64_t>> delete_records(std::shared_ptr<PartitionLog> self, std::int64_t offset);
  Task<Result<>> raise_start(std::int64_t offset);
  [[nodiscard]] std::int64_t held_from(bool honour_holds) const;
  [[nodiscard]] std::int64_t retention_start(bool honour_holds) const;
  [[nodiscard]] Segments cleanable_segments() const;
  [[nodiscard]] bool is_dirty_enough(const Segments& cleanable) const;
  Task<Result<>> rewrite(std::shared_ptr<Compactor> compactor, Segments group, std::int64_t expire_before);
  void retire(const Segments& segments);

  Shared& shared_;
  PartitionId id_;
  TopicPartition name_;
  Policy policy_;
  LogState state_;
  std::int64_t durable_end_ = 0;
  std::vector<std::shared_ptr<Write>> writes_;
  std::optional<Error> unavailable_;
  std::unique_ptr<Error> write_failure_;
  std::string last_reported_;
  std::vector<Signal*> watchers_;
  Signal progress_;

  Turnstile upkeep_;
  Time unsaved_since_ = Time::max();
  std::int64_t intended_start_ = 0;          // Above the start if an attempt to raise it is in doubt.
  std::vector<std::string> obsolete_files_;  // The saved checkpoint may still name them.
};

}  // namespace antipode::storage
