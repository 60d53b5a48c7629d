#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mirror/flow.h"

namespace antipode::mirror {

struct RightsReport {
  // Whether anyone but the flow may write to its mirrors. Super users always may, and no broker names them.
  struct OtherWriters {
    std::optional<bool> possible;  // Nothing if we may not ask.
    std::vector<std::string> principals;
    std::string reason;
  };

  std::vector<offsets::Notice> missing;  // Also says if a cluster could not be asked.
  std::vector<std::string> warnings;
  // The least ACLs, as shell commands. None for local logs, which trust their own daemon.
  std::vector<std::string> source_acls;
  std::vector<std::string> target_acls;
  OtherWriters other_writers;
};

// What to test the rights on, beside the topics and groups that the flow's file names outright.
struct RightsScope {
  std::map<std::string, std::string> topics;  // From the name on the source to that on the target.
  std::set<std::string> groups;
};

// The source's topics that the flow chooses, and the groups in its journal.
[[nodiscard]] RightsScope scope_of(Flow& flow);

// Tests each right that the flow needs on both sides, and changes nothing. `attach` has reached both clusters, but may
// have failed after that.
Task<RightsReport> check_rights(Flow& flow, RightsScope scope);
inline Task<RightsReport> check_rights(Flow& flow) { return check_rights(flow, scope_of(flow)); }

}  // namespace antipode::mirror
