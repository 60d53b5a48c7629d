#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/loop.h"
#include "net/channel.h"

namespace antipode::net {

// One connection, as a service sees it.
struct Peer {
  std::string host;      // Empty unless it came over a network.
  bool trusted = false;  // It is the daemon itself, or the daemon's owner.
  bool takes_files = false;
  bool encrypted = false;
  std::optional<std::string> certificate_name;  // The subject of its verified certificate.

  // The rest is the service's, until the connection closes.
  std::string principal;  // Who has logged in, such as "User:alice".
  std::shared_ptr<void> login;
  std::shared_ptr<void> memory;
  std::uint64_t memory_revision = 0;  // Of the rights under which `memory` was made.
};

struct Reply {
  protocol::Frame frame;  // Empty if the request takes no answer.
  std::vector<FileRange> files;
};

// How a request shares its connection.
enum class Manner : std::uint8_t {
  alone,        // Starts once all before it are answered, and runs to its end even if the client leaves.
  waiting,      // The same, but it is cancelled if the client leaves.
  overlapping,  // Takes effect before its first wait, so the next such request need not wait for its answer.
};

class Service {
 public:
  virtual ~Service() = default;
  // A request comes without its length prefix, in one piece unless it was sent within this process.
  [[nodiscard]] virtual Manner manner(const protocol::Frame& request) const = 0;
  // Whether a peer that is not trusted is a stranger until `answer` has given it a principal.
  [[nodiscard]] virtual bool wants_logins() const { return false; }
  // An error is logged, and closes the connection.
  virtual Task<Result<Reply>> answer(protocol::Frame request, Peer& peer) = 0;
};

struct ServerLimits {
  std::size_t connections = 10'000;  // Trusted ones are neither counted nor timed out.
  Duration idle = 10min;
  // A connection is not read while it has this much unanswered, and starts nothing while this much is unsent.
  std::size_t queued_requests = 256;
  std::size_t queued_bytes = std::size_t{8} << 20U;
  std::size_t frame_bytes = max_frame_bytes;

  std::size_t strangers = 1024;  // One more closes the oldest.
  Duration stranger_time = 10s;
  std::size_t stranger_frame_bytes = std::size_t{64} << 10U;  // Room for a Kerberos ticket that lists many groups.
};

// Answers each connection's requests in the order of their arrival. Destroying it closes them all.
class Server {
 public:
  Server(Loop& loop, Service& service, ServerLimits limits)
      : loop_(loop), service_(service), limits_(limits), sessions_(loop) {}

  void serve(const Accept& accept, bool trusted);

 private:
  class Session;
  Task<> run_session(const Accept& accept, bool trusted);
  // At most one a second, since strangers can cause them.
  void warn(const std::string& host, const Error& error);

  Loop& loop_;
  Service& service_;
  ServerLimits limits_;
  std::size_t counted_ = 0;
  std::list<Session*> strangers_;  // Oldest first.
  Time quiet_until_;
  TaskGroup sessions_;
};

}  // namespace antipode::net
