#pragma once

#include <string>

#include "protocol/wire.h"

namespace antipode::net {

// What a listener gets when `frame` is sent: one piece, without the length prefix.
[[nodiscard]] inline Slice as_received(const protocol::Frame& frame) {
  std::string bytes;
  for (const Slice& piece : frame) bytes += piece.view();
  return Slice(bytes.substr(4));
}

}  // namespace antipode::net
