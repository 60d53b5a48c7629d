#pragma once

#include <string>

#include "integration-tests/examples/engine.h"
#include "integration-tests/harness/port.h"

namespace antipode::harness {

// A real Cassandra node on loopback, in a scratch folder.
class Cassandra {
 public:
  // Returns once it serves.
  Cassandra();

  [[nodiscard]] std::string address() const { return port_.address(); }

 private:
  [[nodiscard]] Arguments command() const;

  ScratchDir scratch_{"cassandra"};
  Port port_;
  Port peer_port_;
  Path folder_ = project_file("integration-tests/examples/cassandra");
  JavaProject project_{folder_};
  Engine server_{command()};
};

}  // namespace antipode::harness
