#pragma once

#include <optional>
#include <string>
#include <vector>

#include "mirror/flow.h"
#include "mirror/rights.h"

namespace antipode::mirror {

struct CheckReport {
  struct Item {
    std::string name;
    bool chosen = false;
    std::string target_name;  // Of a topic.
    std::string reason;
  };
  std::vector<offsets::Notice> problems;
  std::vector<std::string> warnings;
  std::vector<Item> topics;
  std::vector<Item> groups;
  std::optional<RightsReport> rights;  // If both clusters were reached. Its findings are among the above.
};

// Tries what the flow would do, as far as that can be done without writing. `flow` is not attached yet.
Task<CheckReport> check(Flow& flow);

}  // namespace antipode::mirror
