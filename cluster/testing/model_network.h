#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "cluster/testing/dice.h"
#include "net/channel.h"
#include "net/testing/frames.h"
#include "protocol/log_messages.h"

namespace antipode::cluster {

// One host's connections to the brokers. A request that has left it may arrive although its sender has given up or
// died, so this must outlive whatever runs on the host.
template <class Broker>
class ModelNetwork final : public net::Network {
 public:
  // Chances are per mille, for each request.
  struct Faults {
    std::int64_t lost = 0;  // The request, or its reply.
    std::int64_t late = 0;
    Duration latency = 2ms;
  };
  static constexpr Duration latest_arrival = 8s;

  ModelNetwork(Loop& loop, std::vector<Broker*> clusters, const Faults& faults)
      : loop_(loop), dice_(loop), clusters_(std::move(clusters)), faults_(faults), tasks_(loop) {}

  std::unique_ptr<net::Channel> connect(const Address& address, net::Channel::Listener& listener) override {
    const auto link = std::make_shared<Link>(&listener, Signal(loop_));
    tasks_.spawn(carry(link, **std::ranges::find(clusters_, address, &Broker::address)));
    return std::make_unique<Channel>(link);
  }
  // Holds up all traffic, both ways, and then lets it through.
  void cut_off_for(Duration span) { cut_off_until_ = loop_.now() + span; }
  // Holds up only the next Produce request for this topic.
  void stall_next_write(Uuid topic, Duration span) { stalls_[topic] = span; }

 private:
  struct Link {
    net::Channel::Listener* listener;  // Null once the host's end is closed.
    Signal changed;
    std::deque<Slice> requests;

    void reset() {
      if (listener != nullptr) std::exchange(listener, nullptr)->on_close({.what = "connection reset"});
    }
  };

  class Channel final : public net::Channel {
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

  // A broker serves one request of a connection at a time.
  Task<> carry(std::shared_ptr<Link> link, Broker& broker) {
    for (typename Broker::Session session;; link->requests.pop_front()) {
      while (link->requests.empty() && link->listener != nullptr) co_await link->changed.wait();
      if (link->requests.empty() || !co_await travel(*link)) co_return;
      if (!stalls_.empty()) co_await loop_.sleep(take_stall(link->requests.front()));
      const protocol::Frame reply = co_await broker.serve(link->requests.front(), session);
      if (!co_await travel(*link)) co_return;
      if (link->listener != nullptr) link->listener->on_frame(net::as_received(reply));
    }
  }

  // False if the frame is lost, and all after it. The host is not always told.
  Task<bool> travel(Link& link) {
    co_await loop_.sleep(dice_.up_to(faults_.latency));
    while (loop_.now() < cut_off_until_) co_await loop_.sleep(cut_off_until_ - loop_.now());
    const bool lost = dice_.per_mille(faults_.lost);
    if (!lost && !dice_.per_mille(faults_.late)) co_return true;
    if (dice_.per_mille(900)) link.reset();
    if (!lost) co_await loop_.sleep(dice_.up_to(dice_.per_mille(500) ? latest_arrival : latest_arrival / 20));
    co_return !lost;
  }

  Duration take_stall(const Slice& request) {
    const auto write = protocol::decode_request<protocol::ProduceRequest>(request);
    const auto stall = stalls_.extract(write ? write->topic_data.front().topic_id : Uuid{});
    return stall ? stall.mapped() : Duration{};
  }

  Loop& loop_;
  Dice dice_;
  std::vector<Broker*> clusters_;
  const Faults& faults_;
  Time cut_off_until_;
  std::map<Uuid, Duration> stalls_;
  TaskGroup tasks_;
};

}  // namespace antipode::cluster
