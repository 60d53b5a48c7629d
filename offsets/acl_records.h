#pragma once

#include <vector>

#include "base/acl.h"
#include "offsets/entry.h"

// What the journal holds for `acls = true`. The ACLs are as on the target.
namespace antipode::offsets {

// Those that the flow has created or is about to, and so may delete. The value is always true.
using CopiedAcls = Table<'a', Acl, bool>;
// Those that wait for the promotion of a source topic.
using HeldAcls = Table<'b', Uuid, std::vector<Acl>>;

}  // namespace antipode::offsets
