#include <fmt/format.h>

#include "cluster/direct_sink.h"
#include "cluster/produce.h"

namespace antipode::cluster {
namespace {

constexpr std::size_t request_bytes = 1 << 20;

Result<TargetOffset> to_reply(const protocol::ProduceResponse::Partition& answer) {
  if (answer.error_code == protocol::ErrorCode::none) return TargetOffset{answer.base_offset};
  Error error = to_error(answer.error_code, "writing");
  const auto& detail =
      answer.record_errors.empty() ? answer.error_message : answer.record_errors.front().batch_index_error_message;
  if (detail) error.what += fmt::format(" ({})", *detail);
  return fail(error);
}

}  // namespace

// Requires that nothing is in flight: a tenure's replies must come in the order of its batches.
void DirectSink::join_lane(Partition& partition, const Address& leader) {
  if (partition.lane != nullptr) {
    if (partition.lane->address == leader || partition.in_line) return;
    --partition.lane->members;
  }
  partition.lane = &lanes_.least_used(leader, [&] {
    auto lane = std::make_unique<Lane>(leader, target_.new_connection(leader), Signal(loop_));
    tasks_.spawn(run(*lane));
    return lane;
  });
  ++partition.lane->members;
}

void DirectSink::get_in_line(Partition& partition) {
  if (partition.in_line || partition.tenure->unsent_bytes() == 0) return;
  partition.in_line = true;
  partition.lane->ready.push_back(partition.turn);
  partition.lane->wake.notify();
}

Task<> DirectSink::run(Lane& lane) {
  for (;;) {
    while (lane.ready.empty() || lane.requests_in_flight >= Tenure::max_in_flight) co_await lane.wake.wait();
    if (const auto ready = co_await lane.connection->ready(); !ready) {
      for (const Turn turn : std::exchange(lane.ready, {})) {
        if (Partition* partition = find(turn)) end_tenure(*partition, {}, ready.error());
      }
    } else if (lease_.valid()) {
      send_ready(lane);
    } else {
      co_await lease_.renewed().wait();
    }
  }
}

// Each partition in line gets one batch into the request, and then goes to the back.
void DirectSink::send_ready(Lane& lane) {
  const std::int64_t now_ms = loop_.wall_ms();
  std::map<PartitionId, std::pair<Turn, Tenure::Send>> sends;
  std::size_t bytes = 0;
  for (std::size_t left = lane.ready.size(); left > 0 && bytes < request_bytes; --left) {
    const Turn turn = lane.ready.front();
    lane.ready.pop_front();
    Partition* partition = find_tenure(turn);
    if (partition == nullptr) continue;
    partition->in_line = false;
    Tenure::Step step = partition->tenure->next(partition->limits.max_batch_bytes, now_ms);
    if (auto* end = std::get_if<Tenure::End>(&step)) {
      end_tenure(*partition, std::move(*end));
    } else if (auto* send = std::get_if<Tenure::Send>(&step)) {
      bytes += send->batch.size();
      sends.try_emplace(partition->target.id, turn, std::move(*send));
      get_in_line(*partition);
    }
  }

  auto request = blank_produce();
  ByPlace<Turn> sent;
  for (const auto& [target, entry] : sends) {
    const auto& [turn, send] = entry;
    const Partition* partition = find(turn);
    if (partition == nullptr) continue;
    add_batch(request, partition->target, send.batch, send.producer, send.sequence);
    sent.add(partition->target, turn);
  }
  if (!request.topic_data.empty()) tasks_.spawn(exchange(lane, std::move(request), std::move(sent)));
}

Task<> DirectSink::exchange(Lane& lane, protocol::ProduceRequest request, ByPlace<Turn> sent) {
  ++lane.requests_in_flight;
  const auto response = co_await lane.connection->call(std::move(request), replication_time);
  --lane.requests_in_flight;
  lane.wake.notify();
  if (response) {
    for (const auto& topic : response->responses) {
      for (const auto& answer : topic.partition_responses) {
        if (Turn* turn = sent.find(topic.name, topic.topic_id, answer.index))
          on_reply(std::exchange(*turn, {}), to_reply(answer));
      }
    }
  }
  for (const auto& [target, turn] : sent.values()) {
    if (turn.number != 0)
      on_reply(turn, fail(response ? Error{.what = "the broker left out a partition"} : response.error()));
  }
}

void DirectSink::on_reply(Turn turn, const Result<TargetOffset>& reply) {
  Partition* partition = find_tenure(turn);
  if (partition == nullptr) return;
  if (auto end = partition->tenure->on_reply(reply, loop_.wall_ms())) {
    end_tenure(*partition, std::move(*end), reply ? std::nullopt : std::optional(reply.error()));
    return;
  }
  note_change(*partition);
  listener_.on_progress(turn.id);
}

}  // namespace antipode::cluster
