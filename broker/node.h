#pragma once

#include <filesystem>
#include <memory>

#include "config/config.h"
#include "net/runtime.h"
#include "net/server.h"
#include "storage/store.h"

namespace antipode::broker {

// Where a running node serves its owner's commands, as trusted clients.
[[nodiscard]] inline std::filesystem::path node_socket(const std::filesystem::path& data_dir) {
  return data_dir / "logs.sock";
}

struct NodeOptions {
  config::Local local;
  std::filesystem::path data_dir;  // The caller holds its lock.
  net::ServerLimits limits;
  Duration login_session = 1h;  // After this, a SASL client must log in again.
  storage::StoreOptions store;  // Its folder and defaults are filled in from the above.
};

// The local logs as a Kafka node. It lives on the loop's thread. Destroying it without `stop` is as safe as a crash.
class Node {
 public:
  // Recovers the logs, groups and transactions. Nothing outside this process can reach it yet.
  static Task<Result<std::unique_ptr<Node>>> open(Loop& loop, NodeOptions options);
  virtual ~Node() = default;

  // Serves local.listen and the socket in data_dir.
  virtual Result<> listen(net::Runtime& runtime) = 0;
  // Leads every address to this node, as a trusted client.
  virtual net::Network& network() = 0;
  virtual void serve(const net::Accept& accept, bool trusted) = 0;
  // Closes every connection, refuses new ones, and makes all that was appended durable.
  virtual Task<Result<>> stop() = 0;
};

}  // namespace antipode::broker
