#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "broker/node.h"
#include "config/config.h"
#include "net/socket_network.h"

namespace antipode::app {

// A command's way to the local logs: the daemon's socket, or with no daemon, a node of its own.
class LocalAccess {
 public:
  enum class IfMissing : std::uint8_t {
    away,      // The logs cannot be reached.
    rehearse,  // Empty logs in a temporary folder stand in for them.
    create,
  };

  LocalAccess(net::Runtime& runtime, std::filesystem::path data_dir)
      : runtime_(runtime), data_dir_(std::move(data_dir)), socket_(runtime, broker::node_socket(data_dir_)) {}

  Task<Result<>> open(config::Local local, IfMissing if_missing);
  Task<Result<>> close();
  [[nodiscard]] net::Network& network() { return node_ ? node_->network() : socket_; }

 private:
  net::Runtime& runtime_;
  std::filesystem::path data_dir_;
  std::filesystem::path temporary_;
  net::SocketNetwork socket_;
  std::unique_ptr<broker::Node> node_;
};

}  // namespace antipode::app
