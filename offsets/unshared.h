#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/ids.h"
#include "offsets/entry.h"

namespace antipode::offsets {

// Offsets of one side where records that the offset map lacks are rightly on that side alone.
struct UnsharedRange {
  bool on_target = false;
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::string cause;

  bool operator==(const UnsharedRange&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.on_target, self.from, self.to, self.cause); }
};

// Those that earlier directions left behind. Only `reverse` writes them.
using Unshared = Table<'U', PartitionId, std::vector<UnsharedRange>>;

}  // namespace antipode::offsets
