#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "cluster/lanes.h"
#include "cluster/sink_parts.h"
#include "cluster/takeover.h"
#include "cluster/tenure.h"
#include "cluster/transport.h"
#include "protocol/log_messages.h"

namespace antipode::cluster {

// Writes with plain idempotent batches, one Tenure after another. direct_sink.cpp begins, checkpoints and ends the
// tenures; direct_sink_lanes.cpp sends their batches.
class DirectSink final : public Sink {
 public:
  DirectSink(Cluster& target, Journal& journal, Lease& lease, std::string transactional_id, Listener& listener);

  void open(PartitionId id, const Place& target, Opening opening) override;
  void close(PartitionId id) override;
  void set_limits(PartitionId id, TargetLimits limits) override { partitions_.at(id).limits = limits; }
  void append(PartitionId id, protocol::Committed records) override;
  [[nodiscard]] bool has_room(PartitionId id) const override;
  [[nodiscard]] bool drained(PartitionId id) const override { return partitions_.at(id).tenure->drained(); }
  [[nodiscard]] std::optional<Error> trouble(PartitionId id) const override;

 private:
  struct Lane {
    Address address;
    std::unique_ptr<net::Connection> connection;
    Signal wake;
    std::size_t members = 0;
    std::size_t requests_in_flight = 0;
    std::deque<Turn> ready;
  };
  struct Partition {
    Turn turn;
    Place target;
    Opening opening;
    TargetLimits limits;
    std::optional<Tenure> tenure;
    Lane* lane = nullptr;
    bool in_line = false;  // It is in its lane's `ready`.
    std::optional<Error> trouble;
  };

  // Null if that turn is over.
  Partition* find(Turn turn);
  // The same, for a tenure: it also ends one that another worker has replaced.
  Partition* find_tenure(Turn turn);
  offsets::Progress& progress_of(const Partition& partition) { return journal_.state().progress[partition.turn.id]; }
  Claim claim_for(const Partition& partition);

  Task<> take_waiting();
  void conclude(Partition& partition, const Claim& claim);
  void begin_tenure(Partition& partition, const Claim& claim);
  void drop_tenure(Partition& partition);
  void end_tenure(Partition& partition, Tenure::End end, std::optional<Error> trouble = {});
  void note_change(Partition& partition);
  Task<> keep_checkpoints();
  Task<> watch_idle();
  Task<> check_idle_logs();

  void join_lane(Partition& partition, const Address& leader);
  void get_in_line(Partition& partition);
  Task<> run(Lane& lane);
  void send_ready(Lane& lane);
  Task<> exchange(Lane& lane, protocol::ProduceRequest request, ByPlace<Turn> sent);
  void on_reply(Turn turn, const Result<TargetOffset>& reply);

  Cluster& target_;
  Loop& loop_;
  Journal& journal_;
  Lease& lease_;
  Listener& listener_;
  Fence fence_;
  Takeover takeover_;
  std::map<PartitionId, Partition> partitions_;
  std::uint64_t turns_ = 0;
  std::int64_t producer_expiry_ms_ = 0;
  std::set<PartitionId> waiting_;  // For a tenure.
  Signal someone_waits_;
  std::set<PartitionId> unsaved_;  // Ahead of their checkpoints.
  std::set<PartitionId> urgent_;   // Unable to send until they have a new one.
  Signal checkpoint_wanted_;
  Lanes<Lane> lanes_;
  TaskGroup tasks_;
};

}  // namespace antipode::cluster
