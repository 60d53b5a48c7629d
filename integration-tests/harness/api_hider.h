#pragma once

#include <atomic>
#include <cstdint>
#include <set>
#include <string>
#include <thread>

#include "integration-tests/harness/port.h"

namespace antipode::harness {

// A proxy on loopback that makes one broker seem to lack some of Kafka's APIs, and hangs up on whoever calls one.
class ApiHider {
 public:
  explicit ApiHider(std::set<std::int16_t> hidden_keys);

  [[nodiscard]] std::string address() const { return port_.address(); }
  // A loopback address, as "127.0.0.1:PORT".
  void forward_to(const std::string& broker);

 private:
  void accept_clients(const std::stop_token& stop);
  void relay(const std::stop_token& stop, int client) const;
  void hide(std::string& versions_response, std::int16_t version) const;

  std::set<std::int16_t> hidden_keys_;
  Port port_;
  std::atomic<std::uint16_t> broker_port_ = 0;
  std::jthread acceptor_;
};

}  // namespace antipode::harness
