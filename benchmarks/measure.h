#pragma once

#include "benchmarks/contender.h"
#include "benchmarks/measurement.h"

namespace antipode::benchmarks {

// Has a contender copy a backlog to a new topic. Throws if it ends, stalls, or leaves too few or too many records.
[[nodiscard]] Measurement measure(Testbed& testbed, const Backlog& backlog, const Contender& contender);

}  // namespace antipode::benchmarks
