#pragma once

#include <vector>

#include "failover/turnaround.h"
#include "mirror/flow.h"

namespace antipode::failover {

struct Reversal {
  std::vector<Uuid> topics;  // Of the old direction. Its target still has their mirrors.
  std::vector<OldLog> logs;  // Of those that its source still has.

  bool whole = false;  // Topics that are yet to be created go the new way too.
};

// Journals on the old source all that the new direction needs, and then sets the topics running there under a higher
// generation. Until that last step, nothing that it writes is in force. `into` is attached, with a journal.
Task<Result<>> start_direction(mirror::Flow& from, mirror::Flow& into, const Reversal& reversal);

}  // namespace antipode::failover
