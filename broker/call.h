#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "net/server.h"

namespace antipode::broker {

// The circumstances of one request, and what its handler wants done beside sending the response.
struct Call {
  std::int16_t version = 0;
  std::string_view client_id;
  net::Peer* peer = nullptr;

  std::vector<net::FileRange> files;  // For the response's spliced record sets, in order.
  bool silent = false;                // The client expects no response.
  std::optional<Error> hang_up;
};

}  // namespace antipode::broker
