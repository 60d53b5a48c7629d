#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "base/loop.h"
#include "net/channel.h"

namespace antipode::config {
struct Tls;
}

namespace antipode::net {

// The real clock, sockets and signals, on Boost.Asio. It must outlive all that it makes.
class Runtime : public Loop, public Network {
 public:
  using Accept = net::Accept;

  static std::unique_ptr<Runtime> make();

  // Unix sockets, for talking to the daemon. Only the socket's owner can open it. Connections are accepted for as
  // long as the returned handle lives.
  virtual Result<std::shared_ptr<void>> listen_local(const std::filesystem::path& socket,
                                                     std::function<void(const Accept&)> on_connection) = 0;
  virtual Result<std::unique_ptr<Channel>> connect_local(const std::filesystem::path& socket,
                                                         Channel::Listener& listener) = 0;

  // A connection that announces a frame above `max_frame_size` is closed. With `tls`, all must speak it.
  virtual Result<std::shared_ptr<void>> listen(const Address& address, const std::shared_ptr<const config::Tls>& tls,
                                               std::size_t max_frame_size,
                                               std::function<void(const Accept&)> on_connection) = 0;

  // Starts a thread for the caller alone, which runs work as `offload` does. Once the returned function has gone, the
  // thread finishes its work and ends.
  using Offload = std::function<Task<>(std::function<void()>)>;
  virtual Offload new_thread() = 0;

  // From now on these signals go to `handler`, on this thread.
  virtual void on_signals(std::initializer_list<int> signals, std::function<void(int)> handler) = 0;
};

}  // namespace antipode::net
