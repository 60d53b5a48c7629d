#pragma once

#include <string>
#include <vector>

namespace antipode::benchmarks {

struct NodeOptions {
  std::vector<std::string> servers{"antipode", "kafka"};
  int stored_gb = 10;
  bool cpu_only = false;
};

// Puts our node and then Kafka's through the same work, and prints the report. False if ours failed at any of it.
[[nodiscard]] bool run_node_benchmark(const NodeOptions& options);

}  // namespace antipode::benchmarks
