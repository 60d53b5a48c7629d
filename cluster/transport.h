#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "cluster/cluster.h"
#include "cluster/lease.h"
#include "offsets/progress.h"
#include "offsets/records.h"
#include "protocol/reshape.h"

// The two ends of a flow. Partitions are named by their id on the source. Listeners are never called from inside a
// call to the Source or the Sink, and may make any such call.
namespace antipode::cluster {

// Yields the committed records of partitions, in order.
class Source {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_records(PartitionId id, protocol::Committed records) = 0;
    // Reading has stopped.
    virtual void on_source_problem(PartitionId id, offsets::Problem problem) = 0;
  };

  virtual ~Source() = default;
  virtual void start(const Place& place, offsets::SourcePosition from) = 0;
  virtual void stop(PartitionId id) = 0;
  // While it is held, a partition is not fetched, though a fetch under way is still delivered.
  virtual void hold(PartitionId id, bool held) = 0;
  // Why the partition cannot be read just now. The source keeps trying.
  [[nodiscard]] virtual std::optional<Error> trouble(PartitionId id) const = 0;
};

struct TargetLimits {
  std::size_t max_batch_bytes = 0;
  std::int32_t min_in_sync = 1;
};

// How to begin with a partition.
struct Opening {
  SourceOffset start;                        // Where to read from if nothing is copied yet.
  bool adopt = false;                        // If nothing is copied yet, append to whatever the target holds.
  std::optional<offsets::Problem> overcome;  // What the user chose to go past, and how.
  offsets::Remedy remedy = offsets::Remedy::retry;
  offsets::Entries also;  // Journalled together with the opening.
  // Set by a command that ends the mirror. Strangers' records are then no problem. Once the sink has settled, it calls
  // this with the first of them since the last checkpoint, and journals what it gives together with the opening.
  std::function<offsets::Entries(const offsets::Progress&, std::optional<TargetOffset> first_stranger)> cutting;

  [[nodiscard]] bool overcomes(offsets::Problem::Kind kind) const {
    return overcome && overcome->kind == kind && remedy != offsets::Remedy::retry;
  }
};

// Writes each record once, and keeps each partition's Progress in the flow's state up to date.
class Sink {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    // Append from here on.
    virtual void on_opened(PartitionId id, offsets::SourcePosition from) = 0;
    // What was appended but not confirmed is dropped. The sink opens the partition again by itself.
    virtual void on_interrupted(PartitionId id) = 0;
    // `has_room` or `drained` may have changed.
    virtual void on_progress(PartitionId id) = 0;
    // The partition is closed.
    virtual void on_sink_problem(PartitionId id, offsets::Problem problem) = 0;
  };

  virtual ~Sink() = default;
  virtual void open(PartitionId id, const Place& target, Opening opening) = 0;
  virtual void close(PartitionId id) = 0;
  // Call it after `open`, and when they change.
  virtual void set_limits(PartitionId id, TargetLimits limits) = 0;
  // These three require that the partition has been reported as opened.
  virtual void append(PartitionId id, protocol::Committed records) = 0;
  [[nodiscard]] virtual bool has_room(PartitionId id) const = 0;
  [[nodiscard]] virtual bool drained(PartitionId id) const = 0;
  // Why the partition cannot be written just now. The sink keeps trying.
  [[nodiscard]] virtual std::optional<Error> trouble(PartitionId id) const = 0;
};

std::unique_ptr<Source> make_direct_source(Cluster& source, Source::Listener& listener);
std::unique_ptr<Sink> make_direct_sink(Cluster& target, Journal& journal, Lease& lease, std::string transactional_id,
                                       Sink::Listener& listener);
// For a target that is the daemon's own logs.
std::unique_ptr<Sink> make_local_sink(Cluster& target, Journal& journal, std::string flow_id, Sink::Listener& listener);

}  // namespace antipode::cluster
