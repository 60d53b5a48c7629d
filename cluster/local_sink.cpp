#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>
#include <set>

#include "cluster/local_mirrors.h"
#include "cluster/local_tenure.h"
#include "cluster/sink_parts.h"
#include "cluster/transport.h"

namespace antipode::cluster {
namespace {

using offsets::Problem;
using protocol::MirrorResponse;

constexpr std::size_t unconfirmed_bytes_per_partition = 4 << 20;
constexpr int requests_per_partition = 16;

// Appends to the daemon's own logs at the source's offsets. The lock on data_dir shuts out other daemons and the
// topic's reservation shuts out clients, so nothing is fenced.
class LocalSink final : public Sink {
 public:
  LocalSink(Cluster& target, Journal& journal, std::string flow_id, Listener& listener)
      : loop_(target.loop()),
        journal_(journal),
        flow_id_(std::move(flow_id)),
        listener_(listener),
        connection_(target.new_connection(target.metadata().brokers.begin()->second)),
        queued_(loop_),
        tasks_(loop_) {
    tasks_.spawn(send_in_order());
    tasks_.spawn(keep_checkpoints());
  }

  void open(PartitionId id, const Place& target, Opening opening) override {
    close(id);
    const Turn turn{id, ++turns_};
    partitions_.emplace(id, Partition{.turn = turn, .target = target, .opening = std::move(opening)});
    tasks_.spawn(settle(turn, {}));
  }

  void close(PartitionId id) override {
    if (unsaved_.erase(id) > 0) save(id, {});
    partitions_.erase(id);
  }

  void set_limits(PartitionId id, TargetLimits limits) override { partitions_.at(id).limits = limits; }

  void append(PartitionId id, protocol::Committed records) override {
    Partition& partition = partitions_.at(id);
    if (partition.tenure->stopped()) return;
    auto step = partition.tenure->append(records, partition.limits.max_batch_bytes);
    const JournalWriter::Ticket ticket = step.needs_checkpoint ? save(id, {}) : 0;
    enqueue(partition, std::move(step), ticket);
  }

  [[nodiscard]] bool has_room(PartitionId id) const override {
    const Partition& partition = partitions_.at(id);
    return partition.bytes < unconfirmed_bytes_per_partition && partition.requests < requests_per_partition;
  }

  [[nodiscard]] bool drained(PartitionId id) const override { return partitions_.at(id).requests == 0; }

  [[nodiscard]] std::optional<Error> trouble(PartitionId id) const override {
    const auto found = partitions_.find(id);
    return found == partitions_.end() ? std::nullopt : found->second.trouble;
  }

 private:
  struct Partition {
    Turn turn;
    Place target;
    Opening opening;
    TargetLimits limits;
    std::optional<LocalTenure> tenure;
    int requests = 0;  // Unconfirmed, as are `bytes`.
    std::size_t bytes = 0;
    std::optional<Error> trouble;
    Backoff backoff;
  };
  struct Write {
    Turn turn;
    LocalTenure::Step step;
    JournalWriter::Ticket after = 0;
    std::size_t bytes = 0;
  };

  Partition* find(Turn turn) {
    const auto found = partitions_.find(turn.id);
    return found != partitions_.end() && found->second.turn.number == turn.number ? &found->second : nullptr;
  }

  JournalWriter::Ticket save(PartitionId id, offsets::Entries entries) {
    journal_.state().progress.at(id).save(id, entries);
    return journal_.writer().append(std::move(entries));
  }

  template <class Request>
  Task<Result<MirrorResponse>> call(Request request, Place place) {
    return call_mirror(*connection_, flow_id_, std::move(place), std::move(request));
  }

  // Takes the topic from the daemon, unless it was open to clients: the answer must show that.
  Task<Result<MirrorResponse>> take_from_daemon(Place place) {
    auto log = co_await call(protocol::OpenMirrorRequest{}, place);
    if (!log) co_return log;
    co_return co_await call_mirror(*connection_, ending_writer(flow_id_), place,
                                   protocol::OpenMirrorRequest{.seize = log->reserved});
  }

  [[nodiscard]] bool has_written_to(Uuid source_topic, Uuid target_topic) const {
    const auto& progress = journal_.state().progress;
    return std::any_of(progress.lower_bound({source_topic, 0}), progress.upper_bound({source_topic, INT32_MAX}),
                       [&](const auto& entry) { return entry.second.checkpoint.target_topic == target_topic; });
  }

  Task<> settle(Turn turn, Duration delay) {
    co_await loop_.sleep(delay);
    Partition* partition = find(turn);
    if (partition == nullptr) co_return;
    // Once a mirror has been opened to clients, only the user's word takes it back.
    const bool fresh = !has_written_to(turn.id.topic, partition->target.id.topic);
    const Opening& opening = partition->opening;
    const protocol::OpenMirrorRequest request{
        .reserve = fresh, .seize = (fresh && opening.adopt) || opening.overcomes(Problem::Kind::foreign_data)};
    auto asking = opening.cutting ? take_from_daemon(partition->target) : call(request, partition->target);
    const auto log = co_await asking;
    partition = find(turn);
    if (partition == nullptr) co_return;
    if (log && partition->opening.cutting) {
      cut(*partition, *log);
    } else if (log) {
      begin(*partition, *log);
    } else {
      start_over(*partition, log.error());
    }
  }

  void begin(Partition& partition, const MirrorResponse& log) {
    const PartitionId id = partition.turn.id;
    offsets::Progress& progress = journal_.state().progress[id];
    const Uuid topic = partition.target.id.topic;
    if (const auto problem = LocalTenure::obstacle(progress, partition.opening, topic, log)) {
      // Accepting it for one partition reserves the topic again, and would hide the cause from the others.
      log.reserved ? give_up(id, *problem) : give_up_topic(id.topic, *problem);
      return;
    }
    partition.tenure.emplace(progress, partition.opening, topic, TargetOffset{log.end_offset}, loop_.wall_ms());
    const JournalWriter::Ticket ticket = save(id, std::exchange(partition.opening, {}).also);
    const offsets::SourcePosition from = progress.checkpoint.source;
    partition.trouble.reset();
    enqueue(partition, partition.tenure->append({.next = from.offset, .last_epoch = from.epoch}, 0), ticket);
    listener_.on_opened(id, from);
  }

  void cut(Partition& partition, const MirrorResponse& log) {
    const PartitionId id = partition.turn.id;
    offsets::Progress& progress = journal_.state().progress[id];
    Opening opening = std::exchange(partition.opening, {});
    const auto first_stranger = LocalTenure::cut(progress, opening, partition.target.id.topic, log, loop_.wall_ms());
    opening.also.append_range(opening.cutting(progress, first_stranger));
    save(id, std::move(opening.also));
    partition.trouble.reset();
    listener_.on_opened(id, progress.checkpoint.source);
  }

  void give_up(PartitionId id, Problem problem) {
    close(id);
    listener_.on_sink_problem(id, std::move(problem));
  }

  void give_up_topic(Uuid topic, const Problem& problem) {
    const auto all = std::ranges::to<std::vector>(std::views::keys(partitions_));
    for (const PartitionId id : all) {
      if (id.topic == topic) give_up(id, problem);
    }
  }

  void start_over(Partition& partition, Error why) {
    partition.turn.number = ++turns_;
    partition.requests = 0;
    partition.bytes = 0;
    partition.trouble = std::move(why);
    partition.tenure.reset();
    tasks_.spawn(settle(partition.turn, partition.backoff.next(loop_.now())));
  }

  void enqueue(Partition& partition, LocalTenure::Step step, JournalWriter::Ticket after) {
    std::size_t bytes = 0;
    for (const auto& batch : step.request.batches) bytes += batch.payload.body.size();
    ++partition.requests;
    partition.bytes += bytes;
    queue_.push_back({partition.turn, std::move(step), after, bytes});
    queued_.notify();
  }

  Task<> send_in_order() {
    for (;; queue_.pop_front()) {
      while (queue_.empty()) co_await queued_.wait();
      if (queue_.front().after != 0) {
        const auto written = co_await journal_.writer().written(queue_.front().after);
        if (!written) co_return;  // The lease fails too, which ends the worker.
      }
      if (find(queue_.front().turn) != nullptr) tasks_.spawn(exchange(std::move(queue_.front())));
    }
  }

  Task<> exchange(Write write) {
    const PartitionId id = write.turn.id;
    const auto log = co_await call(std::move(write.step.request), partitions_.at(id).target);
    Partition* partition = find(write.turn);
    if (partition == nullptr) co_return;
    if (!log) {
      start_over(*partition, log.error());
      listener_.on_interrupted(id);
      co_return;
    }
    partition->tenure->confirm({log->end_offset}, loop_.wall_ms());
    unsaved_.insert(id);
    --partition->requests;
    partition->bytes -= write.bytes;
    write.step.problem ? give_up(id, std::move(*write.step.problem)) : listener_.on_progress(id);
  }

  // Recovery does not need checkpoints. They are for commands that read the journal.
  Task<> keep_checkpoints() {
    for (;;) {
      const std::set<PartitionId> saving = std::exchange(unsaved_, {});
      for (const PartitionId id : saving) save(id, {});
      co_await loop_.sleep(checkpoint_interval(saving.size()));
    }
  }

  Loop& loop_;
  Journal& journal_;
  std::string flow_id_;
  Listener& listener_;
  std::unique_ptr<net::Connection> connection_;
  std::map<PartitionId, Partition> partitions_;
  std::uint64_t turns_ = 0;
  std::set<PartitionId> unsaved_;
  std::deque<Write> queue_;
  Signal queued_;
  TaskGroup tasks_;
};

}  // namespace

std::unique_ptr<Sink> make_local_sink(Cluster& target, Journal& journal, std::string flow_id,
                                      Sink::Listener& listener) {
  return std::make_unique<LocalSink>(target, journal, std::move(flow_id), listener);
}

}  // namespace antipode::cluster
