#pragma once

#include <array>
#include <filesystem>
#include <string_view>
#include <vector>

#include "mirror/flow.h"

namespace antipode::mirror {

// The flow's source or target. Local logs also go by "local". Null if it is neither.
[[nodiscard]] const config::Cluster* cluster_named(const config::Flow& flow, std::string_view name);

// A flow as the file has it and the way back, each with its own journal. A topic is in force in one of the two.
class Directions {
 public:
  Directions(cluster::Environment environment, const config::Flow& config, const std::filesystem::path& data_dir)
      : forward_(environment, config, data_dir), backward_(environment, config.reversed(), data_dir) {}

  // Attaches `first`, and gives the outcome of that. Then reads the other's journal, if there may be one to reach.
  Task<Result<>> attach(Flow& first, Flow::Access access, Duration source_patience = Flow::source_patience);

  [[nodiscard]] Flow& forward() { return forward_; }
  [[nodiscard]] Flow& backward() { return backward_; }
  [[nodiscard]] Flow& opposite(const Flow& flow) { return &flow == &forward_ ? backward_ : forward_; }
  // The direction whose target has this name. Requires that one has.
  [[nodiscard]] Flow& into(std::string_view cluster);

  // Whether this direction has the last word on one of its topics, as far as the journals that were read can tell.
  [[nodiscard]] bool in_force(Flow& flow, Uuid topic);
  // The directions in which some topic is in force. Never none.
  [[nodiscard]] std::vector<Flow*> in_use();

  struct Carrier {
    Flow* flow;
    std::string topic;  // Its name on that direction's source.
  };
  // Takes either side's name for a topic. An unknown one is left to the first direction in use.
  [[nodiscard]] Carrier carrying(const std::string& topic);

 private:
  Flow forward_;
  Flow backward_;
};

}  // namespace antipode::mirror
