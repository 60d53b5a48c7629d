#include "integration-tests/harness/local_node.h"

#include <fmt/format.h>

namespace antipode::harness {

LocalNode::LocalNode(const NodeOptions& options) : open_files_(options.open_files) {
  configure(options.extra);
  start();
}

void LocalNode::configure(const std::string& extra) const {
  antipode_.configure(fmt::format("[local]\nlisten = {:?}\n{}\n", bootstrap(), extra));
}

void LocalNode::start_broker() {
  const Arguments limited{"sh", "-c", fmt::format(R"(ulimit -n {} && exec "$@")", open_files_), "sh"};
  antipode_.start({}, open_files_ > 0 ? limited : Arguments{});
}

void LocalNode::start() {
  start_broker();
  wait_until("the node serves",
             [&] { return !broker().running() || (port_.accepts_connections() && admin_.live_brokers() == 1); });
  if (!broker().running()) throw Failure("the node has ended\n" + antipode_.report());
}

void LocalNode::revive() { broker().running() ? broker().thaw() : start(); }

void LocalNode::crash() {
  broker().kill();
  start();
}

}  // namespace antipode::harness
