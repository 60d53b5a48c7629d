#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "cluster/cluster.h"

namespace antipode::app {

// A child `antipode run` with local logs on a free loopback port, and its files in a temporary folder. Both go with it.
class DemoRegion {
 public:
  DemoRegion(cluster::Environment environment, std::string name);
  DemoRegion(const DemoRegion&) = delete;
  DemoRegion& operator=(const DemoRegion&) = delete;
  ~DemoRegion();

  // Makes the folder, reserves the port and writes the configuration, which ends with `tables`.
  Result<> prepare(const std::string& tables);
  // Returns once it serves. Requires `prepare`, as do those below.
  Task<Result<>> start();
  // kill -9.
  void kill();
  // Stops the daemon in its tracks, or lets it go on.
  void freeze(bool frozen) const;
  // Runs `antipode` with this region's configuration, and gives what it printed. An error has that too.
  Task<Result<std::string>> run(std::vector<std::string> arguments);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Address& address() const { return address_; }
  [[nodiscard]] cluster::Cluster& cluster() { return *cluster_; }
  // All that its daemons have printed.
  [[nodiscard]] std::string log() const;

 private:
  Result<> reserve_port();
  Result<> spawn(pid_t& pid, std::vector<std::string> arguments, const char* output) const;

  cluster::Environment environment_;
  std::string name_;
  std::filesystem::path folder_;
  Address address_{.host = "127.0.0.1"};
  int reservation_ = -1;
  pid_t daemon_ = -1;
  pid_t command_ = -1;
  std::unique_ptr<cluster::Cluster> cluster_;
};

}  // namespace antipode::app
