#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/bytes.h"
#include "base/result.h"
#include "protocol/message.h"

// Turns messages into frames and back, for clients and servers. The templates are instantiated for every message in
// the *_messages.cpp files, which keeps the codec out of their callers' builds.
namespace antipode::protocol {

// The pieces of one message, with its length prefix, for a gather write. Large record payloads are shared, not copied.
using Frame = std::vector<Slice>;

// A frame that never left the process may be decoded in the pieces that the encoder made: `frame` is the first, and
// these are the others. A record set then keeps the sender's split into head and body.
using LaterPieces = std::span<const Slice>;

// `version` must be one of `Request::api.versions`.
template <class Request>
[[nodiscard]] Frame encode_request(const Request& request, std::int16_t version, std::int32_t correlation_id);

// `frame` has no length prefix: it starts at the correlation id, which the caller checks. Records share its buffer.
template <class Request>
Result<typename Request::Response> decode_response(const Slice& frame, std::int16_t version, LaterPieces later = {});

struct RequestHeader {
  std::int16_t api_key = 0;
  std::int16_t version = 0;
  std::int32_t correlation_id = 0;
  std::string_view client_id;  // Within the frame.
};

// Tells a server which request `frame`, without its length prefix, holds.
Result<RequestHeader> peek_request(const Slice& frame);

// Refuses another API's request, and a version outside `Request::api.versions`.
template <class Request>
Result<Request> decode_request(const Slice& frame, LaterPieces later = {});

template <class Request>
[[nodiscard]] Frame encode_response(const typename Request::Response& response, std::int16_t version,
                                    std::int32_t correlation_id);

}  // namespace antipode::protocol
