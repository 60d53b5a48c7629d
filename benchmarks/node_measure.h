#pragma once

#include "benchmarks/node_benchmark.h"
#include "benchmarks/node_client.h"
#include "benchmarks/node_report.h"

namespace antipode::benchmarks {

inline constexpr int few_open_files = 1024;

// Takes the figures of a server that has just started, and may leave it dead. Throws if the server fails, except under
// the limit on open files, where that is a result.
[[nodiscard]] Figures measure_node(const Server& server, const NodeOptions& options);

}  // namespace antipode::benchmarks
