#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "offsets/flow_state.h"

namespace antipode::mirror {

// A job may commit its input while its output is still unmirrored. So a group's positions wait here until the mirror
// has all that the source held when they were read, and only then become its fallback. No I/O.
class PositionHistory {
 public:
  using Groups = std::map<std::string, offsets::SourcePositions>;

  // `latest` has every live group, and was read by `read_ms`.
  void see(const offsets::FlowState& state, const Groups& latest, std::int64_t read_ms);
  [[nodiscard]] bool waiting() const { return !waiting_.empty(); }
  // What to journal no later than `latest`, given that all which the source held at `arrived_ms` has arrived.
  [[nodiscard]] offsets::Entries settle(const offsets::FlowState& state, const Groups& latest, std::int64_t arrived_ms);

 private:
  struct Sighting {
    offsets::SourcePositions positions;
    std::int64_t read_ms = 0;
  };

  std::optional<offsets::SourcePositions> take_arrived(const std::string& group, std::int64_t arrived_ms);

  std::map<std::string, std::vector<Sighting>> waiting_;
};

// Where a failover puts a group by default.
[[nodiscard]] offsets::Fallback fallback_of(const offsets::FlowState& state, const std::string& group);

}  // namespace antipode::mirror
