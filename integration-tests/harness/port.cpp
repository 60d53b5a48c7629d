#include "integration-tests/harness/port.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "integration-tests/harness/wait.h"

namespace antipode::harness {
namespace {

int new_socket() { return socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0); }

sockaddr_in loopback(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

}  // namespace

Port::Port() : socket_(new_socket()) {
  const int on = 1;
  sockaddr_in address = loopback(0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 || bind(socket_, generic, size) != 0 ||
      getsockname(socket_, generic, &size) != 0) {
    close(socket_);
    throw Failure("cannot reserve a loopback port");
  }
  number_ = ntohs(address.sin_port);
}

Port::~Port() { close(socket_); }

int Port::connect() const {
  const int client = new_socket();
  const sockaddr_in address = loopback(number_);
  if (::connect(client, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) return client;
  close(client);
  return -1;
}

bool Port::accepts_connections() const {
  const int probe = connect();
  if (probe >= 0) close(probe);
  return probe >= 0;
}

}  // namespace antipode::harness
