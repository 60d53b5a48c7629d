#include "broker/mirror_api.h"

#include <fmt/format.h>

#include "broker/refusal.h"
#include "config/topic_keys.h"
#include "protocol/batch.h"

namespace antipode::broker {
namespace {

using protocol::MirrorResponse;

std::string_view writer_of(const storage::Topic& topic) {
  return setting_in_force(topic.settings, {}, config::writer_key);
}

std::string as_writer(std::string_view flow_id) { return fmt::format("flow:{}", flow_id); }

Result<storage::Appended> append(storage::Log& log, const protocol::AppendMirrorRequest& request) {
  if (log.appended_offset() != request.from_offset) {
    return refuse(ErrorCode::offset_out_of_range,
                  fmt::format("the log ends at offset {}, not {}", log.appended_offset(), request.from_offset));
  }
  for (const auto& batch : request.batches) {
    auto appended = log.append_mirrored({.base_offset = batch.base_offset,
                                         .codec = static_cast<protocol::Codec>(batch.codec),
                                         .last_offset_delta = batch.last_offset_delta,
                                         .base_timestamp = batch.base_timestamp,
                                         .max_timestamp = batch.max_timestamp,
                                         .record_count = batch.record_count},
                                        batch.payload.body);
    if (!appended) return appended;
  }
  return log.skip_to(request.to_offset);
}

Task<MirrorResponse> once_durable(std::shared_ptr<storage::Log> log, bool reserved) {
  MirrorResponse response{.reserved = reserved, .end_offset = log->appended_offset()};
  const auto synced = co_await log->wait_durable(response.end_offset);
  if (report(synced, response)) response.start_offset = log->start_offset();
  co_return response;
}

}  // namespace

Result<> check_open_to_clients(const storage::Topic& topic) {
  const std::string_view writer = writer_of(topic);
  if (writer == config::any_writer) return {};
  return refuse(ErrorCode::policy_violation, fmt::format("'{}' is a mirror, which only {} writes", topic.name, writer),
                fmt::format("write to its source, or end the mirroring by setting {}={} on the topic",
                            config::writer_key, config::any_writer));
}

Task<MirrorResponse> MirrorApi::handle(protocol::OpenMirrorRequest request, Call& /*call*/) {
  MirrorResponse refusal;
  const auto topic = catalog_.topic({}, request.topic_id);
  const auto log = Catalog::log(topic, request.partition);
  if (!report(log, refusal)) co_return refusal;
  const std::string writer = as_writer(request.flow_id);
  if (writer_of(**topic) != writer) {
    if (!request.seize && !(request.reserve && check_open_to_clients(**topic)))
      co_return co_await once_durable(*log, false);
    storage::Settings settings = (*topic)->settings;
    settings[std::string(config::writer_key)] = writer;
    const auto reserved = co_await catalog_.store().configure_topic((*topic)->name, std::move(settings));
    if (!report(reserved, refusal)) co_return refusal;
  }
  // Its marker would take one of the flow's offsets.
  if ((*log)->open_transactions().empty()) co_return co_await once_durable(*log, true);
  report(Result<>(refuse(ErrorCode::concurrent_transactions, "a client's transaction is still open")), refusal);
  co_return refusal;
}

Task<MirrorResponse> MirrorApi::handle(protocol::AppendMirrorRequest request, Call& /*call*/) {
  MirrorResponse refusal;
  const auto topic = catalog_.topic({}, request.topic_id);
  auto log = Catalog::log(topic, request.partition);
  if (log && writer_of(**topic) != as_writer(request.flow_id))
    log = refuse(ErrorCode::policy_violation, "the topic is no longer reserved for this flow");
  if (!report(log, refusal) || !report(append(**log, request), refusal)) co_return refusal;
  co_return co_await once_durable(*log, true);
}

}  // namespace antipode::broker
