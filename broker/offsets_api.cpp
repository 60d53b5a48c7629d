#include "broker/offsets_api.h"

#include <limits>

#include "broker/refusal.h"

namespace antipode::broker {
namespace {

using Found = Result<std::optional<storage::TimedOffset>>;

constexpr std::int64_t latest = -1;
constexpr std::int64_t earliest = -2;
constexpr std::int64_t newest_record = -3;

// The first record with the greatest timestamp, by bisection over time.
Task<Found> find_newest(storage::Log& log) {
  std::optional<storage::TimedOffset> best;
  std::int64_t reached = -1;
  for (std::int64_t bound = std::numeric_limits<std::int64_t>::max(); reached < bound;) {
    const std::int64_t middle = bound - ((bound - (reached + 1)) / 2);
    const Found found = co_await log.find_time(middle);
    if (!found) co_return found;
    if (const auto& record = *found) {
      best = record;
      reached = std::max(middle, record->timestamp);
    } else {
      bound = middle - 1;
    }
  }
  co_return best;
}

Task<Found> find_offset(storage::Log& log, std::int64_t timestamp, bool committed_only) {
  const auto end = [&] { return committed_only ? log.last_stable_offset() : log.end_offset(); };
  if (timestamp == latest) co_return storage::TimedOffset{.offset = end()};
  if (timestamp == earliest) co_return storage::TimedOffset{.offset = log.start_offset()};
  if (timestamp < newest_record) co_return refuse(ErrorCode::unsupported_version);
  auto search = timestamp == newest_record ? find_newest(log) : log.find_time(timestamp);
  const Found found = co_await search;
  if (found && found->value_or(storage::TimedOffset{}).offset >= end()) co_return std::nullopt;
  co_return found;
}

}  // namespace

Result<std::shared_ptr<storage::Log>> OffsetsApi::log(std::string_view topic, std::int32_t partition,
                                                      std::int32_t leader_epoch) const {
  return check_leader_epoch(leader_epoch).and_then([&] { return Catalog::log(catalog_.topic(topic), partition); });
}

Task<protocol::ListOffsetsResponse> OffsetsApi::handle(protocol::ListOffsetsRequest request, Call& /*call*/) {
  protocol::ListOffsetsResponse response;
  for (const auto& [name, partitions] : request.topics) {
    auto& answers = response.topics.emplace_back(name).partitions;
    for (const auto& asked : partitions) {
      auto& answer = answers.emplace_back(asked.partition_index);
      const auto held = log(name, asked.partition_index, asked.current_leader_epoch);
      if (!report(held, answer)) continue;
      const Found found = co_await find_offset(**held, asked.timestamp, request.isolation_level == 1);
      if (!report(found, answer)) continue;
      if (const auto& record = *found) {
        answer.timestamp = record->timestamp;
        answer.offset = record->offset;
        answer.leader_epoch = storage::leader_epoch;
      }
    }
  }
  co_return response;
}

protocol::OffsetForLeaderEpochResponse OffsetsApi::handle(const protocol::OffsetForLeaderEpochRequest& request,
                                                          Call& /*call*/) {
  protocol::OffsetForLeaderEpochResponse response;
  for (const auto& [name, partitions] : request.topics) {
    auto& answers = response.topics.emplace_back(name).partitions;
    for (const auto& asked : partitions) {
      auto& answer = answers.emplace_back(ErrorCode::none, asked.partition);
      const auto held = log(name, asked.partition, asked.current_leader_epoch);
      if (!report(held, answer) || asked.leader_epoch != storage::leader_epoch) continue;
      answer.leader_epoch = storage::leader_epoch;
      answer.end_offset = (*held)->appended_offset();
    }
  }
  return response;
}

Task<Result<std::int64_t>> OffsetsApi::delete_before(std::string_view topic, std::int32_t partition,
                                                     std::int64_t offset) {
  const auto found = catalog_.topic(topic);
  const auto held = Catalog::log(found, partition);
  if (!held) co_return fail(held.error());
  if (!catalog_.setting((*found)->settings, "cleanup.policy").contains("delete")) {
    co_return refuse(ErrorCode::policy_violation);
  }
  if (offset == latest) offset = (*held)->end_offset();
  if (offset < 0 || offset > (*held)->end_offset()) co_return refuse(ErrorCode::offset_out_of_range);
  co_return co_await (*held)->delete_before(offset);
}

Task<protocol::DeleteRecordsResponse> OffsetsApi::handle(protocol::DeleteRecordsRequest request, Call& /*call*/) {
  protocol::DeleteRecordsResponse response;
  for (const auto& [name, partitions] : request.topics) {
    auto& answers = response.topics.emplace_back(name).partitions;
    for (const auto& [index, offset] : partitions) {
      const auto start = co_await delete_before(name, index, offset);
      report(start, answers.emplace_back(index, start.value_or(-1)));
    }
  }
  co_return response;
}

}  // namespace antipode::broker
