#pragma once

#include "app/options.h"

namespace antipode::app {

// Mirrors live traffic between two daemons of its own, kills one midway, and prints what it then finds on both. Fails
// unless the copy is exact. Leaves no process or file behind, even if interrupted.
Exit run_demo(bool json);

}  // namespace antipode::app
