#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/bytes.h"
#include "base/ids.h"
#include "base/result.h"
#include "protocol/wire.h"

namespace antipode::net {

// Above the 100 MiB that a broker accepts by default, and so above any batch that it serves.
inline constexpr std::size_t max_frame_bytes = std::size_t{128} << 20U;

// One connection that carries length-prefixed frames. Destroying it closes it; its listener may do so.
class Channel {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_frame(Slice frame) = 0;  // Without its length prefix.
    virtual void on_close(Error error) = 0;  // The last call.
  };

  virtual ~Channel() = default;
  // Frames leave in order, once the connection is made. Never calls the listener itself.
  virtual void send(protocol::Frame frame) = 0;
  [[nodiscard]] virtual std::uint64_t bytes_received() const = 0;
};

class Network {
 public:
  virtual ~Network() = default;
  // Starts to connect. A failure reaches the listener later.
  virtual std::unique_ptr<Channel> connect(const Address& address, Channel::Listener& listener) = 0;
};

}  // namespace antipode::net
