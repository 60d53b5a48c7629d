#pragma once

#include <cstdint>
#include <map>

#include "mirror/flow.h"
#include "mirror/lag_clock.h"
#include "mirror/mirrored_topic.h"

namespace antipode::mirror {

// Watches where the source's logs end and where the mirrors' start.
class Survey {
 public:
  Survey(Flow& flow, const MirroredTopics& topics, offsets::Heartbeat& report)
      : flow_(flow), topics_(topics), report_(report), turn_(flow.loop()) {}

  // Journals the ends that changed, and puts the time and the rates in the report. Callers take turns, with a rest
  // in between that is longer for many partitions.
  Task<> survey_source();
  // The same at once, for when nobody else is surveying.
  Task<> note_ends();
  // Drops the parts of offset maps that the target no longer retains.
  Task<> survey_target();
  // How long to rest between surveys: longer for many partitions.
  [[nodiscard]] Duration period() const;

  // All that the source held at this time has been copied.
  [[nodiscard]] std::int64_t caught_up_ms(PartitionId id) { return watch_of(id).clock.caught_up_ms(); }

  // The same for the whole flow, leaving aside what is parked or paused.
  [[nodiscard]] std::int64_t arrived_ms();

 private:
  struct Watch {
    LagClock clock;
    std::optional<SourceOffset> copied_to;  // At the last survey.
  };
  struct Tally {
    std::int64_t since_ms = 0;
    std::int64_t copied = 0;
    std::int64_t written = 0;
  };
  Watch& watch_of(PartitionId id);
  [[nodiscard]] Duration rest() const { return 300us * static_cast<std::int64_t>(watches_.size()); }

  void note_rates(std::int64_t now_ms);

  Flow& flow_;
  const MirroredTopics& topics_;
  offsets::Heartbeat& report_;
  std::map<PartitionId, Watch> watches_;
  Tally tally_;
  Time rested_at_;  // The end of time while a survey of the source is under way.
  Signal turn_;
};

}  // namespace antipode::mirror
