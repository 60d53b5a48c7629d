#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "cluster/cluster.h"
#include "cluster/journal_writer.h"
#include "cluster/open_transactions.h"
#include "cluster/topic_admin.h"
#include "offsets/flow_state.h"
#include "offsets/index.h"

namespace antipode::cluster {

// A flow's state, kept up to date from its compacted topic on the target. An entry in a transaction takes effect at the
// commit, and an open transaction holds up no other entry.
class Journal {
 public:
  struct Options {
    std::filesystem::path index;  // A SQLite file to start from, if it is there and of this journal.
    bool keep_index = false;      // Whether to write that file too.
    // For another flow's journal: keeps only what shows origins, and reads only during `catch_up`.
    bool glance = false;
    bool whole = false;  // With `glance`: keeps all of it.
  };

  static NewTopic topic_for(const Metadata& target);

  // Reads the topic to its end, and goes on following it. The cluster's metadata must list the topic.
  static Task<Result<std::unique_ptr<Journal>>> open(Cluster& cluster, std::string topic, Options options);
  Journal(Cluster& cluster, Place place, Options options);

  [[nodiscard]] Loop& loop() const { return cluster_.loop(); }
  [[nodiscard]] const Place& place() const { return place_; }
  [[nodiscard]] offsets::FlowState& state() { return state_; }
  [[nodiscard]] std::int64_t next_offset() const { return next_offset_; }
  // Notified whenever a read has ended, with entries or without.
  [[nodiscard]] Signal& changed() { return changed_; }
  [[nodiscard]] JournalWriter& writer() { return writer_; }
  // Set once this can no longer be trusted, and must be opened again.
  [[nodiscard]] const std::optional<Error>& broken() const { return broken_; }
  [[nodiscard]] std::optional<Error> trouble() const { return writer_.trouble() ? writer_.trouble() : trouble_; }

  // Waits until the state has all that the leader had when this was called.
  Task<Result<>> catch_up();
  // Writes the entries, and waits until the state has them and all that came before them.
  Task<Result<>> commit(offsets::Entries entries);
  Task<> save_index();

 private:
  Task<> load_index(std::int64_t end);
  Task<> follow();
  Task<> read(Duration hold);
  Task<> keep_index();
  Result<> apply(std::string_view record_set);
  Result<> apply(const protocol::LogEntry& batch);
  Result<> apply(std::int64_t offset, const offsets::Entry& entry);
  void note_failure(Error error);

  Cluster& cluster_;
  Place place_;
  Options options_;
  offsets::FlowState state_;
  OpenTransactions open_;
  std::int64_t next_offset_ = 0;
  // The last end that reading reached. Short of an end, compaction may have removed an entry whose successor is unread.
  std::int64_t whole_at_ = -1;
  std::int64_t whole_ms_;
  std::int64_t indexed_offset_ = 0;
  offsets::IndexChanges unindexed_;
  std::optional<Error> trouble_;
  std::optional<Error> broken_;
  Backoff backoff_;
  Signal changed_;
  JournalWriter writer_;
  TaskGroup tasks_;
};

}  // namespace antipode::cluster
