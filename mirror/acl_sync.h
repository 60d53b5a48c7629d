#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "mirror/flow.h"

namespace antipode::mirror {

// Makes the source's ACLs follow its topics and groups, if the flow has `acls = true`.
class AclSync {
 public:
  explicit AclSync(Flow& flow) : flow_(flow) {}

  // Syncs if it is due, or if there are new mirrors. Gives what is wrong. Both clusters have just been refreshed.
  Task<std::vector<offsets::Notice>> pass();

 private:
  Task<std::optional<offsets::Notice>> sync();

  Flow& flow_;
  Time due_;
  std::size_t mirrors_seen_ = 0;
  std::optional<offsets::Notice> trouble_;
};

// Creates on the target the write grants that were held back for these source topics, with those writers'
// transactional ids, and waits until the brokers honour them. Call it after the cut. It can do without the source, may
// be repeated, and does nothing unless the flow has `acls = true`.
Task<Result<>> grant_writers(Flow& flow, std::set<std::string> topics);

}  // namespace antipode::mirror
