#pragma once

#include <cstdint>
#include <string>

namespace antipode::harness {

// Reserves a free loopback port by binding it without listening. A server that sets SO_REUSEADDR can listen there,
// and nothing else is given the port while that server is down. Until one listens, connections are refused.
class Port {
 public:
  Port();
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;
  ~Port();

  [[nodiscard]] std::uint16_t number() const { return number_; }
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(number_); }
  [[nodiscard]] int descriptor() const { return socket_; }
  // A connected socket for the caller to close, or -1.
  [[nodiscard]] int connect() const;
  [[nodiscard]] bool accepts_connections() const;

 private:
  int socket_;
  std::uint16_t number_ = 0;
};

}  // namespace antipode::harness
