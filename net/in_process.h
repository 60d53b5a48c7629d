#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "base/loop.h"
#include "net/channel.h"

namespace antipode::net {

// Connects every address to one server on the same loop. Frames cross in their pieces, so records are not copied.
class InProcessNetwork final : public Network {
 public:
  InProcessNetwork(Loop& loop, std::function<void(const Accept&)> on_connection)
      : loop_(loop), on_connection_(std::move(on_connection)), deliveries_(loop) {}

  std::unique_ptr<Channel> connect(const Address& address, Channel::Listener& listener) override;

 private:
  Loop& loop_;
  std::function<void(const Accept&)> on_connection_;
  TaskGroup deliveries_;
};

}  // namespace antipode::net
