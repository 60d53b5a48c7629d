#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/name_filter.h"
#include "offsets/acl_records.h"
#include "protocol/acl_set.h"

// Decides which of the source's ACLs follow, in what form, and when. No I/O.
namespace antipode::mirror {

// What the flow carries.
struct AclSubjects {
  struct Topic {
    Uuid id;
    std::string name;
    std::string target_name;
    bool settled = false;  // It is promoted, or no longer chosen: its ACLs stay as they are.
  };
  std::vector<Topic> topics;  // Only those whose mirror the flow owns.
  config::NameFilter group_filter;
  std::set<std::string> groups;  // Those that have positions in these topics.
  std::string own_principal;     // On the target. No denial of it follows, or the flow would lock itself out.
};

// In the order in which to carry it out, so that nobody gets more than either the old ACLs or the new ones give.
struct AclPlan {
  offsets::Entries intents;
  std::vector<Acl> revoke;
  std::vector<Acl> deny;
  std::vector<Acl> allow;
  std::vector<Acl> lift;  // Denials that have ended.
  offsets::Entries receipts;
};

[[nodiscard]] AclPlan plan_acls(const AclSubjects& subjects, const protocol::AclSet& source,
                                const protocol::AclSet& target, const offsets::CopiedAcls& copied,
                                const offsets::HeldAcls& held);

// Creates what was held back for these topics. The grants are never recorded as copies, so no later plan removes them.
[[nodiscard]] AclPlan plan_grants(const std::set<Uuid>& topics, const protocol::AclSet& target,
                                  const offsets::HeldAcls& held);

}  // namespace antipode::mirror
