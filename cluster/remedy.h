#pragma once

#include <optional>

#include "cluster/transport.h"

namespace antipode::cluster {

// Moves the source position as the opening says. With `lost_from`, the target has lost its records from there on.
void apply_remedy(const Opening& opening, std::optional<TargetOffset> lost_from, offsets::Progress& progress);

}  // namespace antipode::cluster
