#include "integration-tests/harness/api_hider.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <list>
#include <map>

#include "integration-tests/harness/wait.h"

namespace antipode::harness {
namespace {

constexpr int poll_ms = 50;
constexpr std::int16_t api_versions_key = 18;
constexpr char unused_keys = 0x70;  // As a key's first byte.

std::uint32_t number_at(const std::string& bytes, std::size_t at, std::size_t size) {
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(at, size)) value = (value << 8U) | static_cast<unsigned char>(byte);
  return value;
}

// With its size. Empty once the peer has gone.
std::string read_frame(int socket) {
  std::string frame(4, '\0');
  if (recv(socket, frame.data(), 4, MSG_WAITALL) != 4) return {};
  const std::uint32_t size = number_at(frame, 0, 4);
  frame.resize(4 + size);
  return recv(socket, &frame[4], size, MSG_WAITALL) == size ? frame : "";
}

bool write_frame(int socket, const std::string& frame) {
  return !frame.empty() && send(socket, frame.data(), frame.size(), MSG_NOSIGNAL) == std::ssize(frame);
}

int connect_on_loopback(std::uint16_t port) {
  const int made = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (connect(made, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return made;
  close(made);
  return -1;
}

}  // namespace

ApiHider::ApiHider(std::set<std::int16_t> hidden_keys) : hidden_keys_(std::move(hidden_keys)) {
  if (listen(port_.descriptor(), SOMAXCONN) != 0) throw Failure("cannot listen on " + address());
  acceptor_ = std::jthread([this](const std::stop_token& stop) { accept_clients(stop); });
}

void ApiHider::forward_to(const std::string& broker) {
  broker_port_ = static_cast<std::uint16_t>(std::stoi(broker.substr(broker.rfind(':') + 1)));
}

void ApiHider::accept_clients(const std::stop_token& stop) {
  std::list<std::jthread> relays;
  while (!stop.stop_requested()) {
    pollfd watched{.fd = port_.descriptor(), .events = POLLIN};
    if (poll(&watched, 1, poll_ms) != 1) continue;
    const int client = accept4(port_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
    relays.emplace_back([this, client, stop] { relay(stop, client); });
  }
}

void ApiHider::relay(const std::stop_token& stop, int client) const {
  const int broker = broker_port_ == 0 ? -1 : connect_on_loopback(broker_port_);
  const int on = 1;
  for (const int socket : {client, broker}) setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  std::map<std::uint32_t, std::int16_t> version_requests;  // By correlation id.
  for (bool open = broker >= 0; open && !stop.stop_requested();) {
    std::array watched{pollfd{.fd = client, .events = POLLIN}, pollfd{.fd = broker, .events = POLLIN}};
    poll(watched.data(), watched.size(), poll_ms);
    if (watched[1].revents != 0) {
      std::string response = read_frame(broker);
      if (const auto asked =
              response.empty() ? version_requests.end() : version_requests.find(number_at(response, 4, 4));
          asked != version_requests.end()) {
        hide(response, asked->second);
      }
      open = write_frame(client, response);
    } else if (watched[0].revents != 0) {
      const std::string request = read_frame(client);
      if (request.empty()) break;
      const auto key = static_cast<std::int16_t>(number_at(request, 4, 2));
      if (key == api_versions_key)
        version_requests[number_at(request, 8, 4)] = static_cast<std::int16_t>(number_at(request, 6, 2));
      open = !hidden_keys_.contains(key) && write_frame(broker, request);
    }
  }
  close(broker);
  close(client);
}

// Gives the hidden entries keys that no API has, so that the response keeps its size.
void ApiHider::hide(std::string& versions_response, std::int16_t version) const {
  constexpr std::size_t list_at = 10;  // After the size, the correlation id and the error code.
  if (number_at(versions_response, list_at - 2, 2) != 0) return;
  const bool compact = version >= 3;
  const std::size_t count_size = compact ? 1 : 4;
  const std::size_t entry_size = compact ? 7 : 6;
  const std::size_t count = number_at(versions_response, list_at, count_size) - (compact ? 1 : 0);
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t at = list_at + count_size + (index * entry_size);
    if (hidden_keys_.contains(static_cast<std::int16_t>(number_at(versions_response, at, 2))))
      versions_response.at(at) = unused_keys;
  }
}

}  // namespace antipode::harness
