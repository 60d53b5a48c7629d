#pragma once

#include "broker/call.h"
#include "broker/catalog.h"
#include "broker/coordinator.h"
#include "protocol/log_messages.h"

namespace antipode::broker {

// The answer to each entry is many times its size, so their number must be limited too.
[[nodiscard]] bool names_too_many(const protocol::ProduceRequest& request);

class ProduceApi {
 public:
  ProduceApi(Loop& loop, const Catalog& catalog, const Coordinator& coordinator)
      : loop_(loop), catalog_(catalog), coordinator_(coordinator) {}

  // Appends before its first wait, so pipelined requests land in order and share a sync.
  Task<protocol::ProduceResponse> handle(protocol::ProduceRequest request, Call& call);

 private:
  struct Work;
  void write_topic(const protocol::ProduceRequest::Topic& asked, Work& work);

  Loop& loop_;
  const Catalog& catalog_;
  const Coordinator& coordinator_;
};

}  // namespace antipode::broker
