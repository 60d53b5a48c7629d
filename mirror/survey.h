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
      : flow_(flow), topics_(topics), report_(report) {}

  // Journals the ends that changed, and puts the time and the rates in the report.
  Task<> survey_source();
  // Drops the parts of offset maps that the target no longer retains.
  Task<> survey_target();
  // How long to rest between surveys: longer for many partitions.
  [[nodiscard]] Duration period() const;

  // All that the source held at this time has been copied.
  [[nodiscard]] std::int64_t caught_up_ms(PartitionId id) { return watch_of(id).clock.caught_up_ms(); }

 private:
  struct Watch {
    LagClock clock;
    std::optional<SourceOffset> copied_to;  // At the last survey.
  };
  Watch& watch_of(PartitionId id);

  Flow& flow_;
  const MirroredTopics& topics_;
  offsets::Heartbeat& report_;
  std::map<PartitionId, Watch> watches_;
};

}  // namespace antipode::mirror
