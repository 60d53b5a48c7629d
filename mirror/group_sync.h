#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cluster/group_admin.h"
#include "cluster/lease.h"
#include "mirror/flow.h"
#include "mirror/group_plan.h"
#include "mirror/mirrored_topic.h"

namespace antipode::mirror {

// Journals the positions of the source's groups, and commits their translations on the target.
class GroupSync {
 public:
  GroupSync(Flow& flow, cluster::Lease& lease, const MirroredTopics& topics)
      : flow_(flow), lease_(lease), topics_(topics), on_source_(flow.source()), on_target_(flow.target()) {}

  // Goes through every group once. Fails if some could not be read or moved, having done the rest.
  Task<Result<>> pass();
  // How long to rest between passes: longer for many groups.
  [[nodiscard]] Duration period() const;

 private:
  using SourcePositions = std::map<PartitionId, offsets::GroupPosition>;

  Task<std::map<std::string, SourcePositions>> read_source(offsets::Entries& entries);
  Task<TopicIds> confirm_ids(const cluster::ByGroup<cluster::Commits>& fetched);
  [[nodiscard]] SourcePositions update(const std::string& group, const Positions& fresh,
                                       const TopicIds& readable) const;
  Task<std::map<std::string, GroupPlan>> plan(std::map<std::string, SourcePositions> groups);
  Task<> carry_out(std::map<std::string, GroupPlan> plans);
  void absorb_claims(offsets::Entries& entries) const;
  void put_if_changed(const std::string& group, const offsets::GroupRecord& record, offsets::Entries& entries) const;

  Flow& flow_;
  cluster::Lease& lease_;
  const MirroredTopics& topics_;
  cluster::GroupAdmin on_source_;
  cluster::GroupAdmin on_target_;
  Time synced_at_;
  Result<> outcome_;  // Of the pass under way.
};

}  // namespace antipode::mirror
