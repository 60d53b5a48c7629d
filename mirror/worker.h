#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cluster/lease.h"
#include "mirror/acl_sync.h"
#include "mirror/copier.h"
#include "mirror/flow.h"
#include "mirror/group_sync.h"
#include "mirror/survey.h"
#include "mirror/topic_sync.h"

namespace antipode::mirror {

// Runs a flow for as long as it holds the lease: its topics, records and groups, each at its own pace.
class Worker {
 public:
  // The lease has been acquired.
  Worker(Flow& flow, cluster::Lease& lease);

  // Lets what is under way land, checkpoints, and hands the lease back.
  Task<> stop();

  // Whether the topics that were there at the start have all been looked at.
  [[nodiscard]] bool settled_in() const { return settled_in_; }
  // Whether the topic has nothing to send, now or as stranded records.
  [[nodiscard]] bool leaves_out(Uuid topic) const {
    const offsets::FlowState& state = flow_.state();
    const bool ended = state.standing(topic).reversed() || (!state.running(topic) && !state.topics.contains(topic));
    return ended || topic_sync_.leaves_out(topic);
  }
  [[nodiscard]] std::optional<offsets::Notice> trouble(PartitionId id) const { return copier_.trouble(id); }
  // What is wrong with the flow as a whole.
  [[nodiscard]] std::vector<offsets::Notice> problems() const;

 private:
  Task<> keep_topics();
  Task<> keep_groups();
  Task<> keep_surveying(Task<> (Survey::*survey)());
  Task<> obey_commands();
  void report(std::vector<offsets::Notice> notices);

  Flow& flow_;
  cluster::Lease& lease_;
  MirroredTopics topics_;
  bool topics_known_ = false;
  bool settled_in_ = false;
  TopicSync topic_sync_;
  Survey survey_;
  Copier copier_;
  GroupSync group_sync_;
  AclSync acl_sync_{flow_};
  Result<> last_group_pass_;
  Time groups_fine_at_;
  Signal topics_changed_;
  Signal command_given_;
  std::optional<TaskGroup> tasks_;
};

}  // namespace antipode::mirror
