#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "cluster/transport.h"
#include "mirror/flow.h"
#include "mirror/mirrored_topic.h"
#include "mirror/survey.h"

namespace antipode::mirror {

// Joins each partition's source to its sink, and pauses, parks and resumes it.
class Copier final : private cluster::Source::Listener, private cluster::Sink::Listener {
 public:
  Copier(Flow& flow, cluster::Lease& lease, const MirroredTopics& topics, Survey& survey);

  // Call it as soon as the topics, the pauses, the remedies or the phases have changed.
  void reconcile();
  // Stops reading, lets what was read land for `limit` at most, and checkpoints it.
  Task<> finish(Duration limit);

  // What holds up a partition that is not parked.
  [[nodiscard]] std::optional<offsets::Notice> trouble(PartitionId id) const;

 private:
  enum class Stage : std::uint8_t { closed, finding_start, opening, open };
  struct Partition {
    PartitionId id;
    Uuid target_id;
    Stage stage = Stage::closed;
    cluster::Opening opening;
    std::optional<Error> start_trouble;
    bool reading = false;
    offsets::SourcePosition next;              // While open.
    std::optional<offsets::Problem> upcoming;  // It parks once what was read before this has landed.
    std::optional<offsets::Problem> parked;
  };

  [[nodiscard]] const MirroredTopic& topic_of(const Partition& partition) const {
    return topics_.at(partition.id.topic);
  }
  void reconcile(Partition& partition);
  void correct_journal(const Partition& partition);
  void reconcile_parked(Partition& partition);
  void reconcile_open(Partition& partition);
  void open(Partition& partition, cluster::Opening opening);
  void open_sink(Partition& partition);
  Task<> find_starts();
  void set_reading(Partition& partition, bool reading);
  void close(Partition& partition);
  void park(Partition& partition, offsets::Problem problem);
  void overcome(Partition& partition, offsets::Problem problem, offsets::Remedy remedy);
  [[nodiscard]] offsets::Entries remedy_removals(PartitionId id) const;
  std::optional<offsets::Problem> hidden_tombstone(const Partition& partition, const protocol::Committed& records);
  [[nodiscard]] std::optional<offsets::Problem> deleted_unread(const Partition& partition) const;

  void on_records(PartitionId id, protocol::Committed records) override;
  void on_source_problem(PartitionId id, offsets::Problem problem) override;
  void on_opened(PartitionId id, offsets::SourcePosition from) override;
  void on_interrupted(PartitionId id) override;
  void on_progress(PartitionId id) override;
  void on_sink_problem(PartitionId id, offsets::Problem problem) override;

  Flow& flow_;
  const MirroredTopics& topics_;
  Survey& survey_;
  std::map<PartitionId, Partition> partitions_;
  bool finishing_ = false;
  Signal start_wanted_;
  std::unique_ptr<cluster::Source> source_;
  std::unique_ptr<cluster::Sink> sink_;
  TaskGroup tasks_;
};

}  // namespace antipode::mirror
