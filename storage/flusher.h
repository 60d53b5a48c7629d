#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/loop.h"
#include "storage/gathering.h"
#include "storage/journal.h"
#include "storage/segment.h"

namespace antipode::storage {

// Batches for the end of one segment. Once `taken` it does not change, and is tried until it is durable.
struct Write {
  struct Batch {
    std::array<char, protocol::batch_header_size> header;
    Slice payload;
  };

  PartitionId partition;
  std::string folder;
  std::shared_ptr<Segment> segment;
  std::int64_t position = 0;
  std::int64_t size = 0;
  std::int64_t end_offset = 0;
  std::vector<Batch> batches;
  bool taken = false;
};

// Makes writes durable in rounds. A round takes the oldest write of every log that has one. Small ones share one fsync
// of the journal; large ones sync their own segments, in parallel. What arrives meanwhile forms the next round.
class Flusher {
 public:
  class Client {
   public:
    virtual ~Client() = default;
    // The oldest write that is not durable, or null.
    virtual std::shared_ptr<Write> next_write() = 0;
    virtual void on_written(const Result<>& result) = 0;

   private:
    friend Flusher;
    bool queued_ = false;
  };

  Flusher(Loop& loop, std::shared_ptr<Disk> disk, std::int64_t journal_bytes, Replayed replayed);

  // Says that `client` has a write.
  void enqueue(std::shared_ptr<Client> client);
  // Says that someone waits, so the next round should not wait for company.
  void hurry();
  // Waits for the round that is under way, if any.
  Task<> finish_round();
  // Waits until the journal has been told of all that is durable.
  Task<> drain();

 private:
  struct Lane;
  struct Job {
    std::shared_ptr<Client> client;
    std::shared_ptr<Write> write;
  };

  Task<> run();
  Task<> wait_for_work();
  Task<> gather();
  [[nodiscard]] std::size_t queued_batches() const;
  Task<bool> run_round();
  std::vector<Lane> plan_lanes(const std::vector<Job>& jobs);
  bool apply(const Lane& lane, const std::vector<Job>& jobs);
  void rotate_journal(bool keep_as_spare);
  Task<bool> tend_old_journals();
  [[nodiscard]] bool journal_is_due() const;

  Loop& loop_;
  std::shared_ptr<Disk> disk_;
  std::int64_t journal_limit_;

  std::vector<std::shared_ptr<Client>> queue_;
  bool hurried_ = false;
  Gathering gathering_;
  bool gathers_ = false;
  bool in_round_ = false;
  bool failing_ = false;
  std::uint64_t rounds_ = 0;
  Time bulk_until_;
  std::string proofs_;  // Journal entries for segments that have been synced.

  std::shared_ptr<JournalFile> journal_;
  Time journal_deadline_ = Time::max();
  std::set<std::string> journaled_;  // Segments that depend on `journal_`.

  std::vector<std::string> old_journals_;
  std::int64_t inherited_bytes_;    // In journals from before the start.
  std::set<std::string> unsynced_;  // Segments that depend on the old journals.
  bool retiring_ = false;
  bool keep_as_spare_ = false;  // The last of the old journals.
  bool replay_needed_ = false;

  Signal wake_;
  Signal round_ended_;
  TaskGroup tasks_;
};

}  // namespace antipode::storage
