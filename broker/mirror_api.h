#pragma once

#include "broker/call.h"
#include "broker/catalog.h"
#include "protocol/mirror_messages.h"

namespace antipode::broker {

// Refuses a topic that is reserved for a flow.
Result<> check_open_to_clients(const storage::Topic& topic);

// Lets the daemon's own flows reserve topics, and append at offsets of their choosing.
class MirrorApi {
 public:
  explicit MirrorApi(const Catalog& catalog) : catalog_(catalog) {}

  Task<protocol::MirrorResponse> handle(protocol::OpenMirrorRequest request, Call& call);
  // Appends before its first wait, so pipelined requests land in order and share a sync.
  Task<protocol::MirrorResponse> handle(protocol::AppendMirrorRequest request, Call& call);

 private:
  const Catalog& catalog_;
};

}  // namespace antipode::broker
