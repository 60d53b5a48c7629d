#pragma once

#include <map>
#include <memory>
#include <vector>

#include "mirror/testing/model_kafka.h"
#include "net/channel.h"

namespace antipode::mirror::model {

// One host's connections to the brokers. A request that has left it may arrive although its sender has given up or
// died, so this must outlive whatever runs on the host.
class Network final : public net::Network {
 public:
  // Chances are per mille, for each request.
  struct Faults {
    std::int64_t lost = 0;  // The request, or its reply.
    std::int64_t late = 0;
    Duration latency = 2ms;
  };
  static constexpr Duration latest_arrival = 8s;

  Network(Loop& loop, std::vector<Kafka*> clusters, const Faults& faults)
      : loop_(loop), dice_(loop), clusters_(std::move(clusters)), faults_(faults), tasks_(loop) {}

  std::unique_ptr<net::Channel> connect(const Address& address, net::Channel::Listener& listener) override;
  // Holds up all traffic, both ways, and then lets it through.
  void cut_off_for(Duration span) { cut_off_until_ = loop_.now() + span; }
  // Holds up only the next Produce request for this topic.
  void stall_next_write(Uuid topic, Duration span) { stalls_[topic] = span; }

 private:
  struct Link;
  class Channel;
  Task<> carry(std::shared_ptr<Link> link, Kafka& broker);
  Task<bool> travel(Link& link);
  Duration take_stall(const Slice& request);

  Loop& loop_;
  Dice dice_;
  std::vector<Kafka*> clusters_;
  const Faults& faults_;
  Time cut_off_until_;
  std::map<Uuid, Duration> stalls_;
  TaskGroup tasks_;
};

}  // namespace antipode::mirror::model
