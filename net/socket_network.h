#pragma once

#include <filesystem>
#include <memory>
#include <utility>

#include "net/runtime.h"

namespace antipode::net {

// Leads every address to one Unix socket.
class SocketNetwork final : public Network {
 public:
  SocketNetwork(Runtime& runtime, std::filesystem::path socket)
      : runtime_(runtime), socket_(std::move(socket)), reports_(runtime) {}

  std::unique_ptr<Channel> connect(const Address& address, Channel::Listener& listener) override;

 private:
  Runtime& runtime_;
  std::filesystem::path socket_;
  TaskGroup reports_;
};

}  // namespace antipode::net
