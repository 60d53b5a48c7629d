#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "cluster/group_admin.h"
#include "mirror/counterflows.h"
#include "mirror/group_plan.h"

namespace antipode::mirror {

// Reads where a flow's groups are on its source, leaving out the positions that came from its target.
class SourceGroups {
 public:
  struct Reading {
    cluster::ByGroup<offsets::SourcePositions> groups;
    std::set<Uuid> readable;  // The topics, homes included, that `groups` speaks for.
    std::map<Uuid, std::string> homes;
    std::set<std::string> with_members;
    bool complete = true;  // False if groups may be missing.
    Result<> outcome;      // The last failure, if part of it failed.
  };

  explicit SourceGroups(Flow& flow) : flow_(flow), admin_(flow.source()), counterflows_(flow) {}

  // `topics` are in the flow's journal. With `only`, reads that group whether or not the flow chooses it.
  Task<Reading> read(std::set<Uuid> topics, std::optional<std::string> only = {});
  // For commands: it tries for a while if coordinators are starting or moving, and makes the homes known to the state.
  Task<Reading> read_patiently(std::set<Uuid> topics, std::optional<std::string> only = {});
  [[nodiscard]] const Counterflows& counterflows() const { return counterflows_; }

 private:
  Task<TopicIds> confirm_ids(TopicIds ids, const cluster::ByGroup<cluster::Commits>& fetched, Reading& reading);

  Flow& flow_;
  cluster::GroupAdmin admin_;
  Counterflows counterflows_;
};

}  // namespace antipode::mirror
