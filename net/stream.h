#pragma once

#include <cstddef>
#include <memory>

#include "net/channel.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

// Channels over sockets, for the runtime alone. `tls` may be null.
namespace antipode::net {

std::unique_ptr<Channel> connect_stream(boost::asio::io_context& io, const Address& address, const TlsContext* tls,
                                        Channel::Listener& listener);
// Takes over a connected socket.
std::unique_ptr<Channel> adopt_stream(boost::asio::io_context& io, int socket, const TlsContext* tls,
                                      std::size_t max_frame_size, Channel::Listener& listener);

}  // namespace antipode::net
