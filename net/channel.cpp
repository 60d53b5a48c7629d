#include "net/channel.h"

namespace antipode::net {

// NOLINTNEXTLINE(performance-unnecessary-value-param): overrides keep the pieces.
void Channel::Listener::on_pieces(protocol::Frame pieces) {
  std::string joined;
  for (const Slice& piece : pieces) joined += piece.view();
  on_frame(Slice(std::move(joined)));
}

void Channel::send_with_files(const protocol::Frame& /*frame*/, const std::vector<FileRange>& /*files*/) {
  ensure(false, "files go only to a channel that sends them");
}

std::unique_ptr<Channel> Network::connect_tls(const Address& /*address*/, const std::shared_ptr<TlsContext>& /*tls*/,
                                              Channel::Listener& /*listener*/) {
  abort_on_bug("TLS is spoken only over real sockets", std::source_location::current());
}

}  // namespace antipode::net
