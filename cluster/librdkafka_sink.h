#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cluster/librdkafka_producer.h"
#include "cluster/librdkafka_thread.h"
#include "cluster/sink_parts.h"
#include "cluster/takeover.h"
#include "cluster/transport.h"

namespace antipode::cluster {

// Writes with a pool of librdkafka producers. Each commits its partitions' records and checkpoints in one transaction,
// so the flow's state learns of them from the journal alone. After any failure a producer starts afresh, and its
// partitions are opened again. librdkafka_sink.cpp opens and closes partitions; librdkafka_sink_slots.cpp writes.
class LibrdkafkaSink final : public Sink {
 public:
  LibrdkafkaSink(Cluster& target, Journal& journal, Lease& lease, std::string fence_id,
                 std::vector<std::string> transactional_ids, Listener& listener);

  void open(PartitionId id, const Place& target, Opening opening) override;
  void close(PartitionId id) override;
  void set_limits(PartitionId id, TargetLimits limits) override;
  void append(PartitionId id, protocol::Committed records) override;
  [[nodiscard]] bool has_room(PartitionId id) const override;
  [[nodiscard]] bool drained(PartitionId id) const override;
  [[nodiscard]] std::optional<Error> trouble(PartitionId id) const override;

 private:
  // So much is worth sending without waiting for more.
  static constexpr std::size_t bulk_bytes = 1 << 20;

  // One producer and its partitions.
  struct Slot {
    Slot(Loop& loop, ClientSettings settings, std::string id)
        : producer(loop, std::move(settings)), mode{.transactional_id = std::move(id)}, wake(loop) {}

    Threaded<PooledProducer> producer;
    PooledProducer::Mode mode;
    Signal wake;
    bool up = false;        // Started, and the journal has been read to its end since.
    bool outdated = false;  // Its settings no longer suit.
    Time started_at;
    Time due;                                       // For its next transaction.
    std::map<std::string, protocol::Codec> codecs;  // Those that the producer has settled on.
    std::set<PartitionId> members;
    std::set<PartitionId> settled;
    std::set<PartitionId> ready;    // With something queued.
    std::set<PartitionId> writing;  // In the transaction under way, even if they have been closed since.
    std::size_t queued_bytes = 0;
    std::optional<Error> trouble;
  };
  // A tenure that is yet to be journalled.
  struct Settled {
    offsets::Entries entries;
    offsets::TenureRank rank;
    TargetOffset log_start;
  };
  struct Partition {
    Turn turn;
    Place target;
    Opening opening;
    TargetLimits limits;
    Slot* slot = nullptr;  // Null for a command's cut, which writes no records.
    std::optional<Settled> settled;
    std::optional<offsets::TenureRank> tenure;
    std::vector<protocol::Committed> queued;
    std::size_t queued_bytes = 0;
    SourceSpan doubt;
    bool suspect = false;  // It may have failed a transaction, so it shares the next with its own topic only.
    Time rests_until;
    std::optional<Error> trouble;
  };
  struct Part {
    Turn turn;
    Shipment shipment;
  };
  using Transaction = std::map<PartitionId, Part>;

  [[nodiscard]] bool transactional() const { return !transactional_ids_.empty(); }
  // Null if that turn is over.
  Partition* find(Turn turn);
  offsets::Progress& progress_of(PartitionId id) { return journal_.state().progress[id]; }
  // Whether it is open, and no other worker's checkpoint has replaced ours.
  bool current(const Partition& partition) { return partition.tenure == progress_of(partition.turn.id).tenure; }
  bool idle(const Partition& partition) { return current(partition) && drained(partition.turn.id); }

  Slot& slot_for(PartitionId id);
  Task<> enlist();
  [[nodiscard]] bool may_settle(const Partition& partition) const;
  Task<> take_waiting();
  void conclude(Partition& partition, const Claim& claim);
  void begin_tenure(Partition& partition, offsets::TenureRank rank);
  void drop_tenure(Partition& partition);
  void reopen(Partition& partition, std::optional<Error> trouble = {});
  void give_up(PartitionId id, offsets::Problem problem);
  void save(PartitionId id);
  Task<> keep_checkpoints();
  Task<> watch_idle();

  Task<> run(Slot& slot);
  Task<Result<>> bring_up(Slot& slot);
  void take_down(Slot& slot, const Result<>& outcome, const Transaction& failed);
  Task<Result<>> serve(Slot& slot, Transaction& transaction);
  Task<Result<>> commit_openings(Slot& slot);
  Task<Result<>> commit_records(Slot& slot, Transaction& transaction);
  std::vector<PartitionId> choose(Slot& slot);
  Parcel pack(Partition& partition, Shipment& shipment);
  Task<Result<>> send_queued(Slot& slot, Transaction& transaction);
  Task<Result<>> check_gaps(const Transaction& transaction);
  Task<Result<>> commit(Slot& slot, offsets::Entries entries, std::function<bool()> read_back);
  Task<> conclude(Slot& slot, Transaction transaction);

  Cluster& target_;
  Loop& loop_;
  Journal& journal_;
  Lease& lease_;
  Listener& listener_;
  std::vector<std::string> transactional_ids_;
  Fence fence_;
  Takeover takeover_;
  bool enlisted_ = false;
  std::optional<Error> enlisting_trouble_;
  std::map<std::size_t, Slot> slots_;
  std::map<PartitionId, Partition> partitions_;
  std::map<Uuid, protocol::Codec> codecs_;  // By mirror: the first that its records had.
  std::uint64_t turns_ = 0;
  std::set<PartitionId> waiting_;  // To be settled.
  Signal someone_waits_;
  std::set<PartitionId> unsaved_;  // Past markers that their checkpoints do not know of.
  TaskGroup tasks_;
};

}  // namespace antipode::cluster
