#pragma once

#include <map>
#include <string>

#include "cluster/group_admin.h"
#include "cluster/lease.h"
#include "mirror/flow.h"
#include "mirror/group_plan.h"
#include "mirror/mirrored_topic.h"
#include "mirror/position_history.h"
#include "mirror/source_groups.h"
#include "mirror/survey.h"

namespace antipode::mirror {

// Journals the positions of the source's groups, and commits their translations on the target.
class GroupSync {
 public:
  GroupSync(Flow& flow, cluster::Lease& lease, const MirroredTopics& topics, Survey& survey)
      : flow_(flow), lease_(lease), topics_(topics), survey_(survey), on_source_(flow), on_target_(flow.target()) {}

  // Goes through every group once. Fails if some could not be read or moved, having done the rest.
  Task<Result<>> pass();
  // How long to rest between passes: longer for many groups.
  [[nodiscard]] Duration period() const;

 private:
  using Groups = PositionHistory::Groups;

  Task<Groups> read_source(offsets::Entries& entries);
  void note_homes(const SourceGroups::Reading& reading, offsets::Entries& entries) const;
  [[nodiscard]] offsets::SourcePositions update(const std::string& group, const offsets::SourcePositions& fresh,
                                                const std::set<Uuid>& readable) const;
  Task<std::map<std::string, GroupPlan>> plan(Groups groups);
  Task<> carry_out(std::map<std::string, GroupPlan> plans);
  void absorb_claims(offsets::Entries& entries) const;
  void put_if_changed(const std::string& group, const offsets::GroupRecord& record, offsets::Entries& entries) const;

  Flow& flow_;
  cluster::Lease& lease_;
  const MirroredTopics& topics_;
  Survey& survey_;
  SourceGroups on_source_;
  cluster::GroupAdmin on_target_;
  PositionHistory history_;
  Time synced_at_;
  bool source_was_silent_ = false;  // In the last pass.
  bool source_is_silent_ = false;
  Result<> outcome_;  // Of the pass under way.
};

}  // namespace antipode::mirror
