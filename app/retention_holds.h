#pragma once

#include <list>

#include "mirror/supervisor.h"
#include "storage/store.h"

namespace antipode::app {

// Makes the logs hold exactly what these flows have yet to copy from them. Where a flow cannot tell, as with its target
// away, a hold stays where it was, and a new one keeps the whole log.
void hold_unsent(const storage::Store& store, const std::list<mirror::Supervisor>& flows);

}  // namespace antipode::app
