#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "cluster/group_admin.h"
#include "mirror/flow.h"
#include "mirror/mirrored_topic.h"
#include "mirror/notices.h"
#include "mirror/origin_reader.h"
#include "mirror/settings_sync.h"
#include "mirror/topic_plan.h"

namespace antipode::mirror {

// Finds a flow's topics, and takes each to where it can be copied.
class TopicSync {
 public:
  struct Pass {
    std::optional<MirroredTopics> topics;  // Nothing if a cluster was away.
    std::vector<offsets::Notice> notices;
    bool unfinished = false;  // Another pass, straight away, would get further.
  };

  explicit TopicSync(Flow& flow) : flow_(flow), origin_reader_(flow.source()), settings_(flow) {}

  Task<Pass> pass();
  // Whether the last pass saw this topic, and decided against mirroring it.
  [[nodiscard]] bool leaves_out(Uuid topic) const { return left_out_.contains(topic); }

 private:
  using Plans = std::map<std::string, TopicPlan>;

  Task<std::optional<Plans>> plan();
  Task<> create(Plans& plans);
  Task<> adopt(Plans& plans);
  Task<Result<>> note_baselines(const std::vector<TopicPlan*>& plans);
  Task<> grow(Plans& plans);
  Task<> explain_absences(Plans& plans);
  void conclude(TopicPlan& plan);
  void restart_source(TopicPlan& plan);
  void publish(const TopicPlan& plan, std::optional<offsets::Problem> blocked = {});
  void put_off(const Error& error, Side side);
  [[nodiscard]] bool decided(const TopicPlan& plan, offsets::Problem::Kind kind) const;

  Flow& flow_;
  OriginReader origin_reader_;
  Origins origins_;
  Time origins_read_at_;
  SettingsSync settings_;
  std::set<std::string> created_;       // By us, just now.
  std::map<Uuid, Time> missing_since_;  // Of mirrors that the target does not list.
  std::set<std::string> warned_;
  std::set<Uuid> left_out_;
  Pass pass_;
  offsets::Entries entries_;  // To journal at the end of the pass.
};

}  // namespace antipode::mirror
