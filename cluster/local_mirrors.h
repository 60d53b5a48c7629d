#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cluster/cluster.h"
#include "protocol/mirror_messages.h"

// Who may write to a mirror in local logs. A topic is reserved as a whole, for one writer.
namespace antipode::cluster {

// The writer that a command takes a mirror over as, so that the daemon's appends are refused.
[[nodiscard]] inline std::string ending_writer(const std::string& flow_id) { return flow_id + "/ending"; }

template <class Request>
Task<Result<protocol::MirrorResponse>> call_mirror(net::Connection& logs, std::string writer, Place place,
                                                   Request request) {
  request.flow_id = std::move(writer);
  request.topic_id = place.id.topic;
  request.partition = place.id.partition;
  auto response = co_await logs.call(std::move(request));
  if (!response || response->error_code == protocol::ErrorCode::none) co_return response;
  co_return fail(
      to_error(response->error_code, "writing " + format_as(place) + ": " + response->error_message.value_or("")));
}

// Shuts out every other writer.
Task<Result<>> reserve_mirrors(Cluster& logs, std::string flow_id, std::vector<Place> places);

struct Release {
  Place place;
  TargetOffset next;  // The first offset to give out. An empty batch covers those before it.
};
// Opens to clients the mirrors that a command has ended.
Task<Result<>> release_mirrors(Cluster& logs, std::string flow_id, std::vector<Release> releases);

}  // namespace antipode::cluster
