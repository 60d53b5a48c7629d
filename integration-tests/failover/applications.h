#pragma once

// Clients that keep logs of their own, as the judges of what a failover lost and repeated.

#include <mutex>
#include <thread>

#include "integration-tests/failover/site.h"

namespace antipode::harness {

// Any thread may use it.
class ClientLog {
 public:
  void add(std::string line);
  [[nodiscard]] Labels lines() const;

 private:
  mutable std::mutex mutex_;
  Labels lines_;
};

struct ClientLogs {
  ClientLog acknowledged;
  ClientLog processed;
  ClientLog committed;  // Processed records, once the cluster has acknowledged a commit past them.
};

// Two idempotent producers and a group of two consumers. They outlast errors, until they are told to stop.
class Applications {
 public:
  Applications(const TopicAt& topic, const std::string& group, ClientLogs& logs);

  void stop_producers() { producers_.clear(); }
  // Returns at once. The destructor waits for them, and a consumer cannot end while its cluster is dead.
  void ask_to_stop();

 private:
  std::vector<std::jthread> producers_;
  std::vector<std::jthread> consumers_;
};

}  // namespace antipode::harness
