#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "mirror/flow.h"
#include "mirror/topic_plan.h"

namespace antipode::mirror {

// Keeps the settings of mirrors in step, and remembers them.
class SettingsSync {
 public:
  struct Known {
    cluster::Settings source;
    cluster::Settings target;
  };

  explicit SettingsSync(Flow& flow) : flow_(flow) {}

  // Looks at the topics that are new to it, and every few seconds at all. Updates each record's `overrides`.
  Task<> sync(std::vector<TopicPlan*> plans);

  // Null until both sides' settings have been read.
  [[nodiscard]] const Known* known(Uuid target_id) const;
  [[nodiscard]] const std::map<Uuid, offsets::Notice>& notices() const { return notices_; }

 private:
  Flow& flow_;
  std::map<Uuid, Known> known_;  // By the mirror's id, as are the notices.
  std::map<Uuid, offsets::Notice> notices_;
  Time due_;
};

}  // namespace antipode::mirror
