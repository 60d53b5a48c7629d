#include "net/socket_network.h"

namespace antipode::net {
namespace {

class FailedChannel final : public Channel {
 public:
  explicit FailedChannel(std::shared_ptr<Listener*> listener) : listener_(std::move(listener)) {}

  void send(protocol::Frame /*frame*/) override {}
  [[nodiscard]] std::uint64_t bytes_received() const override { return 0; }

 private:
  std::shared_ptr<Listener*> listener_;  // It hears of the failure only while this lives.
};

Task<> report_later(Loop& loop, std::weak_ptr<Channel::Listener*> listener, Error error) {
  co_await loop.yield();
  if (const auto alive = listener.lock()) (*alive)->on_close(std::move(error));
}

}  // namespace

std::unique_ptr<Channel> SocketNetwork::connect(const Address& /*address*/, Channel::Listener& listener) {
  auto channel = runtime_.connect_local(socket_, listener);
  if (channel) return std::move(*channel);
  channel.error().fix = "check that the daemon is running";
  auto shared = std::make_shared<Channel::Listener*>(&listener);
  reports_.spawn(report_later(runtime_, shared, std::move(channel.error())));
  return std::make_unique<FailedChannel>(std::move(shared));
}

}  // namespace antipode::net
