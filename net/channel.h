#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/ids.h"
#include "base/result.h"
#include "protocol/wire.h"

namespace antipode::net {

class TlsContext;  // In net/tls.h.

// Above the 100 MiB that a broker accepts by default, and so above any batch that it serves.
inline constexpr std::size_t max_frame_bytes = std::size_t{128} << 20U;

// Bytes of an open file, which stays open for as long as `owner` lives.
struct FileRange {
  std::shared_ptr<const void> owner;
  int descriptor = -1;
  std::int64_t position = 0;
  std::size_t size = 0;
};

// One connection that carries length-prefixed frames. Destroying it closes it; its listener may do so.
class Channel {
 public:
  class Listener {
   public:
    virtual ~Listener() = default;
    virtual void on_frame(Slice frame) = 0;  // Without its length prefix.
    virtual void on_close(Error error) = 0;  // The last call.
    // A frame that was sent within this process, in the sender's pieces. Unless overridden, they are joined.
    virtual void on_pieces(protocol::Frame pieces);
    virtual void on_drained() {}  // All that was sent has left.
  };

  virtual ~Channel() = default;
  // Frames leave in order, once the connection is made. Never calls the listener itself.
  virtual void send(protocol::Frame frame) = 0;
  [[nodiscard]] virtual std::uint64_t bytes_received() const = 0;

  // The rest is for servers. The host at the other end, if it is reached over a network.
  [[nodiscard]] virtual std::string peer_host() const { return {}; }
  [[nodiscard]] virtual bool encrypted() const { return false; }
  // The subject of the peer's verified certificate, as Kafka names it (RFC 2253). Known once a frame has arrived.
  [[nodiscard]] virtual std::optional<std::string> peer_certificate_name() const { return {}; }
  // From now on, a peer that announces a larger frame is cut off.
  virtual void limit_frames(std::size_t /*max_size*/) {}
  [[nodiscard]] virtual std::size_t bytes_unsent() const { return 0; }
  // A few frames that have been read already may still arrive while reading is off.
  virtual void set_reading(bool /*on*/) {}
  [[nodiscard]] virtual bool sends_files() const { return false; }
  // Each empty piece of `frame` stands for the next of `files`. Requires sends_files().
  virtual void send_with_files(const protocol::Frame& frame, const std::vector<FileRange>& files);
};

// Takes over an accepted connection, given the listener for it. Without a call, the connection is closed.
using Accept = std::function<std::unique_ptr<Channel>(Channel::Listener&)>;

class Network {
 public:
  virtual ~Network() = default;
  // Starts to connect. A failure reaches the listener later.
  virtual std::unique_ptr<Channel> connect(const Address& address, Channel::Listener& listener) = 0;
  // The same, checking that the peer's certificate is for `address`. Only real sockets can be asked for this.
  virtual std::unique_ptr<Channel> connect_tls(const Address& address, const std::shared_ptr<TlsContext>& tls,
                                               Channel::Listener& listener);
};

}  // namespace antipode::net
