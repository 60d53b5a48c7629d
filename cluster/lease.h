#pragma once

#include <cstdint>

#include "cluster/journal.h"

namespace antipode::cluster {

// The right to run a flow. A worker holds it while its heartbeat is the journal's newest generation, and may send only
// if it has lately read one of its own heartbeats back.
class Lease {
 public:
  static constexpr Duration term = 6s;
  static constexpr Duration heartbeat_period = 1s;

  Lease(Journal& journal, std::uint64_t worker) : journal_(journal), worker_(worker), renewed_(journal.loop()) {}

  // For a command, which takes partitions by their fence alone. It is always valid, and writes no heartbeat.
  explicit Lease(Journal& journal);

  // Waits until no other worker is running the flow.
  Task<> stand_by();
  // Takes the flow, from another worker if need be.
  Task<Result<>> acquire();
  // After success, the state has all that was journalled before this call.
  Task<Result<>> renew();
  // Waits until the next heartbeat is due, and renews.
  Task<Result<>> keep();
  Task<Result<>> release();

  [[nodiscard]] bool valid() const { return borrowed_ || (journal_.loop().now() < renewed_at_ + term && held()); }
  [[nodiscard]] bool borrowed() const { return borrowed_; }
  [[nodiscard]] Duration age() const { return journal_.loop().now() - renewed_at_; }
  [[nodiscard]] Signal& renewed() { return renewed_; }
  // Until then, the worker before this one may still believe that it may send.
  [[nodiscard]] Time predecessor_expires() const { return predecessor_expires_; }
  // What the next heartbeat will say.
  [[nodiscard]] offsets::Heartbeat& report() { return report_; }

 private:
  [[nodiscard]] bool held() const;

  Journal& journal_;
  std::uint64_t worker_ = 0;
  bool borrowed_ = false;
  offsets::Heartbeat report_;
  Time renewed_at_;
  Time predecessor_expires_;
  Signal renewed_;
};

}  // namespace antipode::cluster
