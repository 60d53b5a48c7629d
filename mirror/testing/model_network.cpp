#include "mirror/testing/model_network.h"

#include <algorithm>
#include <deque>

#include "net/testing/frames.h"

namespace antipode::mirror::model {

struct Network::Link {
  net::Channel::Listener* listener;  // Null once the host's end is closed.
  Signal changed;
  std::deque<Slice> requests;

  void reset() {
    if (listener != nullptr) std::exchange(listener, nullptr)->on_close({.what = "connection reset"});
  }
};

class Network::Channel final : public net::Channel {
 public:
  explicit Channel(std::shared_ptr<Link> link) : link_(std::move(link)) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() override {
    link_->listener = nullptr;
    link_->changed.notify();
  }

  void send(protocol::Frame frame) override {
    link_->requests.push_back(net::as_received(frame));
    link_->changed.notify();
  }
  [[nodiscard]] std::uint64_t bytes_received() const override { return 0; }

 private:
  std::shared_ptr<Link> link_;
};

std::unique_ptr<net::Channel> Network::connect(const Address& address, net::Channel::Listener& listener) {
  const auto link = std::make_shared<Link>(&listener, Signal(loop_));
  tasks_.spawn(carry(link, **std::ranges::find(clusters_, address, &Kafka::address)));
  return std::make_unique<Channel>(link);
}

// A broker serves one request of a connection at a time.
Task<> Network::carry(std::shared_ptr<Link> link, Kafka& broker) {
  for (Kafka::Session session;; link->requests.pop_front()) {
    while (link->requests.empty() && link->listener != nullptr) co_await link->changed.wait();
    if (link->requests.empty() || !co_await travel(*link)) co_return;
    if (!stalls_.empty()) co_await loop_.sleep(take_stall(link->requests.front()));
    const protocol::Frame reply = co_await broker.serve(link->requests.front(), session);
    if (!co_await travel(*link)) co_return;
    if (link->listener != nullptr) link->listener->on_frame(net::as_received(reply));
  }
}

Duration Network::take_stall(const Slice& request) {
  const auto write = protocol::decode_request<protocol::ProduceRequest>(request);
  const auto stall = stalls_.extract(write ? write->topic_data.front().topic_id : Uuid{});
  return stall ? stall.mapped() : Duration{};
}

// False if the frame is lost, and all after it. The host is not always told.
Task<bool> Network::travel(Link& link) {
  co_await loop_.sleep(dice_.up_to(faults_.latency));
  while (loop_.now() < cut_off_until_) co_await loop_.sleep(cut_off_until_ - loop_.now());
  const bool lost = dice_.per_mille(faults_.lost);
  if (!lost && !dice_.per_mille(faults_.late)) co_return true;
  if (dice_.per_mille(900)) link.reset();
  if (!lost) co_await loop_.sleep(dice_.up_to(dice_.per_mille(500) ? latest_arrival : latest_arrival / 20));
  co_return !lost;
}

}  // namespace antipode::mirror::model
