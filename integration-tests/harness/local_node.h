#pragma once

#include <string>

#include "integration-tests/harness/admin.h"
#include "integration-tests/harness/antipode.h"
#include "integration-tests/harness/port.h"

namespace antipode::harness {

struct NodeOptions {
  std::string extra;   // TOML after the `listen` key: more keys of `[local]`, then other tables, such as flows.
  int open_files = 0;  // As for `ulimit -n`. 0 leaves the limit alone.
};

// An `antipode run` that hosts local logs on a loopback port of its own. Its calls are those of a KafkaCluster.
class LocalNode {
 public:
  // Returns once it serves.
  explicit LocalNode(const NodeOptions& options = {});

  [[nodiscard]] const std::string& bootstrap() const { return admin_.bootstrap(); }
  [[nodiscard]] const Admin& admin() const { return admin_; }
  [[nodiscard]] const Port& port() const { return port_; }
  // For commands, the data_dir and the log.
  [[nodiscard]] Antipode& antipode() { return antipode_; }

  // To stop, kill, freeze, thaw or measure.
  [[nodiscard]] Process& broker() { return antipode_.daemon(); }
  // Thaws it, or starts it again with the same port and data, and waits until it serves.
  void revive();
  // Starts it again once it has ended, and does not wait for it.
  void start_broker();
  // kill -9, then `revive`.
  void crash();
  // Replaces the options' `extra`, from the next start on.
  void configure(const std::string& extra) const;

 private:
  void start();

  int open_files_;
  Port port_;
  Admin admin_{port_.address()};
  Antipode antipode_;
};

}  // namespace antipode::harness
