#include "broker/produce_api.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "broker/admission.h"
#include "broker/mirror_api.h"
#include "broker/refusal.h"

namespace antipode::broker {
namespace {

using protocol::ProduceRequest;
using protocol::ProduceResponse;

constexpr std::int16_t all_acks = -1;

std::optional<protocol::Codec> codec_named(std::string_view name) {
  constexpr std::array names{"uncompressed", "gzip", "snappy", "lz4", "zstd"};
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<protocol::Codec>(found - names.begin());
}

AdmissionRules rules_for(const Catalog& catalog, const storage::Settings& own, std::int64_t now_ms, const Call& call) {
  return {.now_ms = now_ms,
          .max_batch_bytes = catalog.number(own, "max.message.bytes"),
          .max_past_ms = catalog.number(own, "message.timestamp.before.max.ms"),
          .max_future_ms = catalog.number(own, "message.timestamp.after.max.ms"),
          .log_append_time = catalog.setting(own, "message.timestamp.type") == "LogAppendTime",
          .needs_keys = catalog.setting(own, "cleanup.policy").contains("compact"),
          .allows_zstd = call.version >= 7,
          .codec = codec_named(catalog.setting(own, "compression.type"))};
}

// Only a request from within this process has a head.
Slice joined(const protocol::RecordSet& records) {
  return records.head.empty() ? records.body : Slice(std::string(records.head).append(records.body.view()));
}

std::optional<Error> first_failure(const ProduceResponse& response) {
  for (const auto& topic : response.responses) {
    for (const auto& partition : topic.partition_responses) {
      if (partition.error_code == ErrorCode::none) continue;
      return to_error(partition.error_code, fmt::format("producing to {:?} with acks=0", topic.name));
    }
  }
  return std::nullopt;
}

}  // namespace

bool names_too_many(const ProduceRequest& request) {
  std::int64_t entries = 0;
  for (const auto& topic : request.topic_data) entries += std::max<std::int64_t>(1, std::ssize(topic.partition_data));
  return entries > storage::max_partitions;
}

struct ProduceApi::Work {
  struct Unsynced {
    std::shared_ptr<storage::Log> log;
    std::int64_t end_offset = 0;
    ProduceResponse::Partition* answer = nullptr;
  };

  const ProduceRequest* request = nullptr;
  const Call* call = nullptr;
  std::size_t allowance = max_request_decompressed;
  ProduceResponse response;
  std::vector<Unsynced> unsynced;
};

void ProduceApi::write_topic(const ProduceRequest::Topic& asked, Work& work) {
  const std::int16_t acks = work.request->acks;
  auto topic = catalog_.topic(asked.name, asked.topic_id);
  if (acks < all_acks || acks > 1) topic = refuse(ErrorCode::invalid_required_acks, "acks must be 0, 1 or all");
  const auto rules = topic ? rules_for(catalog_, (*topic)->settings, loop_.wall_ms(), *work.call) : AdmissionRules{};
  const bool waits = topic && (acks == all_acks || catalog_.number((*topic)->settings, "flush.messages") == 1);

  auto& answers = work.response.responses.emplace_back(asked.name, asked.topic_id).partition_responses;
  answers.reserve(asked.partition_data.size());  // Keeps their addresses.
  for (const auto& [index, records] : asked.partition_data) {
    auto& answer = answers.emplace_back(ProduceResponse::Partition{.index = index, .base_offset = -1});
    const auto log = Catalog::log(topic, index);
    if (!report(log, answer) || !report(check_open_to_clients(**topic), answer)) continue;
    auto admitted = admit(joined(records), rules, work.allowance);
    if (!report(admitted, answer)) continue;
    if (admitted->header.transactional &&
        !report(coordinator_.check_write(work.request->transactional_id.value_or(""), admitted->header.producer,
                                         PartitionId{.topic = (*topic)->id, .partition = index}),
                answer)) {
      continue;
    }
    const auto appended = (*log)->append(std::move(admitted->batch));
    if (!report(appended, answer)) continue;
    answer.base_offset = appended->base_offset;
    answer.log_start_offset = (*log)->start_offset();
    if (rules.log_append_time) answer.log_append_time_ms = rules.now_ms;
    if (waits) work.unsynced.push_back({.log = *log, .end_offset = appended->end_offset, .answer = &answer});
  }
}

Task<ProduceResponse> ProduceApi::handle(ProduceRequest request, Call& call) {
  if (names_too_many(request)) {
    call.hang_up = Error{.what = fmt::format("a Produce request names over {} partitions", storage::max_partitions),
                         .fix = "send smaller requests"};
    co_return {};
  }
  Work work{.request = &request, .call = &call};
  work.response.responses.reserve(request.topic_data.size());
  for (const auto& topic : request.topic_data) write_topic(topic, work);
  for (const auto& [log, end_offset, answer] : work.unsynced) {
    const auto synced = co_await log->wait_durable(end_offset);
    report(synced, *answer);
  }
  if (request.acks != all_acks) co_await catalog_.store().wait_for_room();
  call.silent = request.acks == 0;
  // Closing is the only way to tell such a producer to look at the metadata again.
  if (call.silent) call.hang_up = first_failure(work.response);
  co_return std::move(work.response);
}

}  // namespace antipode::broker
