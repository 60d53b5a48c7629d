#pragma once

#include <string>

#include "integration-tests/examples/engine.h"
#include "integration-tests/scenario.h"

namespace antipode::harness {

// Two clusters of its own, a running flow, and an input topic whose offsets differ between them.
class Example : public Scenario {
 protected:
  static constexpr int partitions = 2;

  // The flow also mirrors `output`, if there is one.
  explicit Example(std::string input_topic, const std::string& output = "");

  // Waits for the group to commit all of the input on a cluster.
  void await_commit(Engine& engine, const Admin& cluster, const std::string& name) const;
  // Once the input and the group, if there is one, have been mirrored, kills the source and runs `antipode failover`.
  void lose_the_source(const std::string& name = "", const Arguments& options = {}) const;

  const std::string input;
};

// Creates a topic whose first offsets have expired, as those of any long-lived topic have.
void create_aged_topic(const Admin& cluster, const std::string& topic, int partitions);

// Writes "shop,cents" to the topic "sales", with amounts from `first` up, and gives the values.
Lines write_sales(const Admin& cluster, int first, int count);

[[nodiscard]] Lines operator+(Lines first, const Lines& second);

}  // namespace antipode::harness
