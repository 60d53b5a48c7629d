#pragma once

#include <cstddef>
#include <cstdint>

#include "broker/call.h"
#include "broker/catalog.h"
#include "protocol/log_messages.h"

namespace antipode::broker {

// Kafka's default. The first batch of a response is sent whole even so.
inline constexpr std::size_t max_fetch_bytes = std::size_t{55} << 20U;
inline constexpr Duration max_fetch_wait = 5min;

// Long polls. A connection may have one fetch session, which ends with it.
class FetchApi {
 public:
  FetchApi(Loop& loop, const Catalog& catalog) : loop_(loop), catalog_(catalog) {}

  Task<protocol::FetchResponse> handle(protocol::FetchRequest request, Call& call);

 private:
  Loop& loop_;
  const Catalog& catalog_;
  std::int32_t last_session_id_ = 0;
};

}  // namespace antipode::broker
