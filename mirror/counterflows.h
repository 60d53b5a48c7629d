#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "mirror/flow.h"

namespace antipode::mirror {

// The flows that mirror from a flow's target into its source: its own way back, or the other half of an active/active
// pair. Their journals are on the source. One that may not be read is passed over.
class Counterflows {
 public:
  explicit Counterflows(Flow& flow) : flow_(flow) {}

  // Opens those that the source's metadata lists and that are new.
  Task<Result<>> discover();
  Task<Result<>> catch_up();
  [[nodiscard]] std::vector<const offsets::FlowState*> states() const;

 private:
  Flow& flow_;
  std::map<Uuid, std::unique_ptr<cluster::Journal>> journals_;
  std::set<Uuid> others_;
};

}  // namespace antipode::mirror
