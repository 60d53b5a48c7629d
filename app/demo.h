#pragma once

#include "app/options.h"

namespace antipode::app {

// Runs live traffic through a failover and a failback between two daemons of its own, and prints what its clients lost
// and read twice. Fails unless those counts are right. Leaves no process or file behind, even if interrupted.
Exit run_demo(bool json);

}  // namespace antipode::app
