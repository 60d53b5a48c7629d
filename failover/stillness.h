#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/loop.h"
#include "offsets/flow_state.h"

namespace antipode::failover {

// Decides when a source has been left alone, and copied, for long enough to promote its mirror. No I/O.
class Stillness {
 public:
  struct Log {
    SourceOffset end;
    SourceOffset stable_end;
  };
  // Why a partition is not ready. The last two do not pass by themselves.
  enum class Obstacle : std::uint8_t { unreachable, still_written, open_transaction, behind, parked, paused };

  explicit Stillness(Duration idle) : idle_(idle) {}

  // `log` is nothing if the source did not answer.
  void see(PartitionId id, std::optional<Log> log, Time now);
  // Whether every partition has been watched for the whole spell. Until then, a still one counts as being written.
  [[nodiscard]] bool watched_long_enough(Time now) const { return now - newest_watch_ >= idle_; }
  // Those that are known to be in the way.
  [[nodiscard]] std::map<PartitionId, Obstacle> obstacles(const offsets::FlowState& state, Time now) const;

 private:
  struct Watch {
    std::optional<Log> log;
    std::optional<SourceOffset> last_end;
    std::optional<Time> written_at;
  };

  [[nodiscard]] std::optional<Obstacle> judge(const offsets::FlowState& state, PartitionId id, const Watch& watch,
                                              Time now) const;

  Duration idle_;
  std::map<PartitionId, Watch> watches_;
  Time newest_watch_;
};

[[nodiscard]] std::string_view name_of(Stillness::Obstacle obstacle);

}  // namespace antipode::failover
