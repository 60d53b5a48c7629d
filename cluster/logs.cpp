#include "cluster/logs.h"

#include <fmt/format.h>

#include <map>

#include "protocol/log_messages.h"

namespace antipode::cluster {
namespace {

using protocol::ErrorCode;

std::int32_t number_of(const auto& partition) { return partition.partition_index; }
std::int32_t number_of(const protocol::OffsetForLeaderEpochResponse::Partition& answer) { return answer.partition; }

// One request to each leader of some partitions, and the answer for each partition.
template <class Request, class Answer>
class Round {
 public:
  Round(Cluster& cluster, Request blank, std::size_t count)
      : cluster_(cluster),
        blank_(std::move(blank)),
        answers_(count, fail(Error{.what = fmt::format("a broker of '{}' did not answer", cluster.name()),
                                   .outcome = Outcome::retryable})) {}

  // The request's entry for answer number `index`, or null if the partition has no leader.
  typename Request::Partition* ask(std::size_t index, const Place& place) {
    const auto leader = cluster_.metadata().leader(place);
    if (!leader) {
      answers_[index] = fail(leader.error());
      return nullptr;
    }
    Call& call = calls_.try_emplace(leader->address, blank_).first->second;
    call.asked.add(place, index);
    auto& entry = topic_entry(call.request.topics, place).partitions.emplace_back();
    entry.current_leader_epoch = leader->partition.leader_epoch;
    return &entry;
  }

  // `take` gets each response, and a function that sets one partition's answer.
  template <class Take>
  Task<std::vector<Result<Answer>>> run(Purpose purpose, Duration hold, Duration limit, Take take) {
    TaskGroup calls(cluster_.loop());
    for (auto& [address, call] : calls_) calls.spawn(perform(cluster_.connection(address, purpose), call, hold, take));
    co_await calls.join_for(limit);
    co_return std::move(answers_);
  }

 private:
  struct Call {
    Request request;
    ByPlace<std::size_t> asked;
  };

  template <class Take>
  Task<> perform(net::Connection& connection, Call& call, Duration hold, Take take) {
    auto response = co_await connection.call(std::move(call.request), hold);
    if (!response) {
      for (const auto& [id, index] : call.asked.values()) answers_[index] = fail(response.error());
      co_return;
    }
    take(*response, [&](std::string_view topic, Uuid topic_id, const auto& partition, Answer answer) {
      const std::size_t* index = call.asked.find(topic, topic_id, number_of(partition));
      if (index == nullptr) return;
      if (partition.error_code == ErrorCode::none) {
        answers_[*index] = std::move(answer);
      } else {
        answers_[*index] = fail(to_error(partition.error_code, fmt::format("reading from '{}'", cluster_.name())));
      }
    });
  }

  Cluster& cluster_;
  Request blank_;
  std::map<Address, Call> calls_;
  std::vector<Result<Answer>> answers_;
};

}  // namespace

Task<Offsets> list_offsets(Cluster& cluster, std::span<const Place> places, OffsetQuery query, Duration limit) {
  Round<protocol::ListOffsetsRequest, std::int64_t> round(
      cluster, {.replica_id = -1, .isolation_level = static_cast<std::int8_t>(query.committed_only)}, places.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (auto* entry = round.ask(i, places[i])) {
      entry->partition_index = places[i].id.partition;
      entry->timestamp = query.timestamp;
    }
  }
  co_return co_await round.run(Purpose::offsets, {}, limit, [](const auto& response, auto answer) {
    for (const auto& topic : response.topics) {
      for (const auto& partition : topic.partitions) answer(topic.name, {}, partition, partition.offset);
    }
  });
}

Task<Offsets> epoch_ends(Cluster& cluster, std::span<const EpochCursor> cursors) {
  Round<protocol::OffsetForLeaderEpochRequest, std::int64_t> round(cluster, {.replica_id = -1}, cursors.size());
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    if (auto* entry = round.ask(i, cursors[i].place)) {
      entry->partition = cursors[i].place.id.partition;
      entry->leader_epoch = cursors[i].leader_epoch;
    }
  }
  co_return co_await round.run(Purpose::offsets, {}, net::Connection::patience, [](const auto& response, auto answer) {
    for (const auto& topic : response.topics) {
      for (const auto& partition : topic.partitions) answer(topic.topic, {}, partition, partition.end_offset);
    }
  });
}

Task<std::vector<Result<LogPiece>>> read_logs(Cluster& cluster, Purpose purpose, std::span<const Cursor> cursors,
                                              Duration hold, std::int32_t partition_bytes) {
  constexpr std::int32_t max_bytes = 4 << 20;
  Round<protocol::FetchRequest, LogPiece> round(
      cluster, {.max_wait_ms = static_cast<std::int32_t>(to_ms(hold)), .min_bytes = 1, .max_bytes = max_bytes},
      cursors.size());
  for (std::size_t i = 0; i < cursors.size(); ++i) {
    if (auto* entry = round.ask(i, cursors[i].place)) {
      entry->partition = cursors[i].place.id.partition;
      entry->fetch_offset = cursors[i].offset;
      entry->partition_max_bytes = partition_bytes;
    }
  }
  // The connection gives up on silence by itself, while a slow link may need long for a full response.
  co_return co_await round.run(purpose, hold, 1h, [](const auto& response, auto answer) {
    for (const auto& topic : response.responses) {
      for (const auto& partition : topic.partitions) {
        answer(topic.topic, topic.topic_id, partition, LogPiece{partition.records.body, partition.high_watermark});
      }
    }
  });
}

}  // namespace antipode::cluster
