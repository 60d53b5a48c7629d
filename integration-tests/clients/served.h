#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "integration-tests/harness/consumer.h"
#include "integration-tests/harness/local_node.h"
#include "integration-tests/harness/producer.h"
#include "integration-tests/samples.h"

namespace antipode::harness {

using testing::HasSubstr;
using Values = std::vector<std::string>;

// Sorted, since partitions interleave.
[[nodiscard]] Values values_of(const Records& records);
[[nodiscard]] Values sorted_lines(const std::string& text);

// A file under integration-tests/clients.
[[nodiscard]] Path client_file(const Path& relative);
// Runs `command` in the conda-forge environment of a folder under integration-tests/clients.
[[nodiscard]] Arguments with_environment(const Path& folder, const Arguments& command);
// Runs a package under integration-tests/clients/go.
[[nodiscard]] Arguments go_program(const std::string& package);

[[nodiscard]] inline auto fails_with(const std::string& text) {
  return testing::ThrowsMessage<Failure>(HasSubstr(text));
}

// A test with a node of its own.
class Served : public testing::Test {
 protected:
  explicit Served(const NodeOptions& options = {}) : node(options) {}
  // The node must still be running, and stop cleanly.
  void TearDown() override;

  void create_with(const Records& records, const TopicSpec& spec = {}) const;
  [[nodiscard]] Values committed_values(const std::string& name) const;
  // The group's offset in partition 0, or -1.
  [[nodiscard]] std::int64_t position() const;

  LocalNode node;
  const Admin& admin = node.admin();
  const std::string& bootstrap = node.bootstrap();
  const std::string topic = "orders";
  const std::string group = "billing";
};

}  // namespace antipode::harness
