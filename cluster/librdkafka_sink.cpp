#include "cluster/librdkafka_sink.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cluster/librdkafka_transport.h"
#include "cluster/logs.h"
#include "cluster/markers.h"

namespace antipode::cluster {
namespace {

constexpr std::size_t queued_bytes_per_partition = 4 << 20;
constexpr Duration watch_period = 2s;

}  // namespace

std::unique_ptr<Sink> make_librdkafka_sink(Cluster& target, Journal& journal, Lease& lease, std::string fence_id,
                                           std::vector<std::string> transactional_ids, Sink::Listener& listener) {
  return std::make_unique<LibrdkafkaSink>(target, journal, lease, std::move(fence_id), std::move(transactional_ids),
                                          listener);
}

LibrdkafkaSink::LibrdkafkaSink(Cluster& target, Journal& journal, Lease& lease, std::string fence_id,
                               std::vector<std::string> transactional_ids, Listener& listener)
    : target_(target),
      loop_(target.loop()),
      journal_(journal),
      lease_(lease),
      listener_(listener),
      transactional_ids_(std::move(transactional_ids)),
      fence_(target, std::move(fence_id)),
      takeover_(target, journal, lease, fence_),
      enlisted_(lease.borrowed()),
      someone_waits_(loop_),
      tasks_(loop_) {
  tasks_.spawn(take_waiting());
  tasks_.spawn(keep_checkpoints());
  tasks_.spawn(watch_idle());
}

void LibrdkafkaSink::open(PartitionId id, const Place& target, Opening opening) {
  close(id);
  Slot* slot = opening.cutting ? nullptr : &slot_for(id);
  partitions_.emplace(id,
                      Partition{.turn = {id, ++turns_}, .target = target, .opening = std::move(opening), .slot = slot});
  if (slot != nullptr) {
    slot->members.insert(id);
    slot->wake.notify();
  }
  waiting_.insert(id);
  someone_waits_.notify();
}

void LibrdkafkaSink::close(PartitionId id) {
  const auto found = partitions_.find(id);
  if (found == partitions_.end()) return;
  drop_tenure(found->second);
  if (Slot* slot = found->second.slot) slot->members.erase(id);
  waiting_.erase(id);
  partitions_.erase(found);
}

void LibrdkafkaSink::set_limits(PartitionId id, TargetLimits limits) {
  Partition& partition = partitions_.at(id);
  partition.limits = limits;
  if (partition.slot == nullptr || limits.max_batch_bytes >= partition.slot->mode.max_batch_bytes) return;
  partition.slot->outdated = true;
  partition.slot->wake.notify();
}

void LibrdkafkaSink::append(PartitionId id, protocol::Committed records) {
  Partition& partition = partitions_.at(id);
  Slot& slot = *partition.slot;
  std::size_t bytes = sizeof records;
  for (const protocol::Batch& batch : records.batches) bytes += batch.size();
  partition.queued.push_back(std::move(records));
  partition.queued_bytes += bytes;
  slot.queued_bytes += bytes;
  slot.ready.insert(id);
  slot.wake.notify();
}

bool LibrdkafkaSink::has_room(PartitionId id) const {
  return partitions_.at(id).queued_bytes < queued_bytes_per_partition;
}

bool LibrdkafkaSink::drained(PartitionId id) const {
  const Partition& partition = partitions_.at(id);
  return partition.queued.empty() && (partition.slot == nullptr || !partition.slot->writing.contains(id));
}

std::optional<Error> LibrdkafkaSink::trouble(PartitionId id) const {
  const auto found = partitions_.find(id);
  if (found == partitions_.end()) return std::nullopt;
  const Partition& partition = found->second;
  if (partition.trouble || partition.slot == nullptr) return partition.trouble;
  return enlisted_ ? partition.slot->trouble : enlisting_trouble_;
}

LibrdkafkaSink::Partition* LibrdkafkaSink::find(Turn turn) {
  const auto found = partitions_.find(turn.id);
  return found != partitions_.end() && found->second.turn.number == turn.number ? &found->second : nullptr;
}

LibrdkafkaSink::Slot& LibrdkafkaSink::slot_for(PartitionId id) {
  // A command writes beside the daemon, with one producer under an id of its own.
  const std::size_t number = lease_.borrowed() ? 0 : pool_member(id, target_.config().pool_size);
  if (const auto found = slots_.find(number); found != slots_.end()) return found->second;
  if (slots_.empty() && !enlisted_) tasks_.spawn(enlist());
  const ClientSettings settings{target_.config(), target_.credentials(), fmt::format("antipode-producer-{}", number)};
  Slot& slot =
      slots_
          .try_emplace(number, loop_, settings,
                       transactional() ? transactional_ids_.at(number) + (lease_.borrowed() ? ".command" : "") : "")
          .first->second;
  tasks_.spawn(run(slot));
  return slot;
}

Task<> LibrdkafkaSink::enlist() {
  for (Backoff backoff;; co_await backoff.wait(loop_)) {
    const Result<> outcome = co_await takeover_.enlist(transactional_ids_);
    if (outcome) break;
    enlisting_trouble_ = outcome.error();
    co_await target_.refresh();
  }
  enlisted_ = true;
  for (auto& [number, slot] : slots_) slot.wake.notify();
}

bool LibrdkafkaSink::may_settle(const Partition& partition) const {
  const Slot* slot = partition.slot;
  return loop_.now() >= partition.rests_until &&
         (slot == nullptr || (slot->up && !slot->writing.contains(partition.turn.id)));
}

Task<> LibrdkafkaSink::take_waiting() {
  const auto eligible = [this](PartitionId id) { return may_settle(partitions_.at(id)); };
  const auto troubled = [this](PartitionId id) { return partitions_.at(id).trouble.has_value(); };
  const auto cutting = [this](PartitionId id) { return partitions_.at(id).slot == nullptr; };
  // Nothing can shut out a writer without transactions. A daemon lets go when it hears of the cut, or its lease ends.
  const auto cuts_off_a_writer = [&](PartitionId id) {
    return cutting(id) && progress_of(id).checkpoint.producer == unfenced_writer;
  };
  for (Backoff backoff;;) {
    while (std::ranges::none_of(waiting_, eligible)) co_await someone_waits_.wait_for(waiting_.empty() ? 1h : 1s);
    if (std::ranges::any_of(waiting_ | std::views::filter(eligible), troubled)) {
      co_await backoff.wait(loop_);
      co_await target_.refresh();
    }
    co_await journal_.changed().wait_for(lease_.predecessor_expires() - loop_.now(),
                                         [&] { return std::ranges::none_of(waiting_, cuts_off_a_writer); });
    const bool beside_daemon = lease_.borrowed() && std::ranges::none_of(waiting_, cutting);
    Result<> shut_out;
    if (!beside_daemon) shut_out = co_await takeover_.shut_out_pools();
    if (!shut_out) {
      for (const PartitionId id : waiting_) partitions_.at(id).trouble = shut_out.error();
      continue;
    }
    std::vector<Claim> claims;
    std::vector<Turn> turns;
    for (const PartitionId id : waiting_ | std::views::filter(eligible)) {
      const Partition& partition = partitions_.at(id);
      claims.push_back({.id = id,
                        .target = partition.target,
                        .min_in_sync = partition.limits.min_in_sync,
                        .settlement = Settlement(progress_of(id), partition.opening, partition.target.id.topic),
                        // Only a target that the direct transport has written is known to take its fence.
                        .fenced = progress_of(id).checkpoint.producer.id >= 0});
      turns.push_back(partition.turn);
    }
    co_await takeover_.take(claims);
    for (std::size_t i = 0; i < claims.size(); ++i) {
      if (Partition* partition = find(turns[i])) conclude(*partition, claims[i]);
    }
  }
}

void LibrdkafkaSink::conclude(Partition& partition, const Claim& claim) {
  const PartitionId id = claim.id;
  if (claim.error || !claim.settlement.based_on(progress_of(id))) {
    partition.trouble = claim.error.value_or(Error{.what = "another daemon was still writing"});
    return;
  }
  if (claim.settlement.problem()) {
    give_up(id, *claim.settlement.problem());
    return;
  }
  waiting_.erase(id);
  // A worker's opening may yet be aborted, so the state must not have it.
  offsets::Progress draft = progress_of(id);
  offsets::Entries entries = claim.begin(partition.opening, draft, journal_.state(), loop_.wall_ms());
  draft.checkpoint.producer = transactional() ? transactional_writer : unfenced_writer;
  if (partition.slot == nullptr && !transactional()) draft.checkpoint.producer = {};
  draft.save(id, entries);
  if (partition.slot == nullptr) {
    // A command takes no transactional id: the daemon needs them back for its other topics.
    progress_of(id) = std::move(draft);
    journal_.writer().append(std::move(entries));
    begin_tenure(partition, progress_of(id).tenure);
    return;
  }
  partition.settled = {std::move(entries), draft.tenure, draft.log_start};
  partition.slot->settled.insert(id);
  partition.slot->wake.notify();
}

void LibrdkafkaSink::begin_tenure(Partition& partition, offsets::TenureRank rank) {
  partition.tenure = rank;
  partition.opening = {};
  partition.trouble.reset();
  listener_.on_opened(partition.turn.id, progress_of(partition.turn.id).checkpoint.source);
}

void LibrdkafkaSink::drop_tenure(Partition& partition) {
  const PartitionId id = partition.turn.id;
  if (Slot* slot = partition.slot) {
    if (current(partition) && !slot->writing.contains(id) && (unsaved_.contains(id) || !transactional())) {
      // Nothing is in doubt, so whatever follows is a stranger's.
      if (!transactional()) progress_of(id).checkpoint.producer = {};
      save(id);
    }
    slot->settled.erase(id);
    slot->ready.erase(id);
    slot->queued_bytes -= std::exchange(partition.queued_bytes, 0);
  }
  unsaved_.erase(id);
  partition.queued.clear();
  partition.settled.reset();
  partition.tenure.reset();
  partition.turn.number = ++turns_;
}

void LibrdkafkaSink::reopen(Partition& partition, std::optional<Error> trouble) {
  const PartitionId id = partition.turn.id;
  const bool was_open = partition.tenure.has_value();
  drop_tenure(partition);
  partition.trouble = std::move(trouble);
  waiting_.insert(id);
  someone_waits_.notify();
  if (was_open) listener_.on_interrupted(id);
}

void LibrdkafkaSink::give_up(PartitionId id, offsets::Problem problem) {
  close(id);
  listener_.on_sink_problem(id, std::move(problem));
}

// Outside any transaction, so it must say nothing that has not been committed, and land before the next commit.
void LibrdkafkaSink::save(PartitionId id) {
  unsaved_.erase(id);
  offsets::Entries entries;
  progress_of(id).save(id, entries);
  journal_.writer().append(std::move(entries));
}

Task<> LibrdkafkaSink::keep_checkpoints() {
  for (;;) {
    const auto quiet = [this](PartitionId id) { return idle(partitions_.at(id)); };
    const auto saving = std::ranges::to<std::vector>(unsaved_ | std::views::filter(quiet));
    for (const PartitionId id : saving) save(id);
    co_await loop_.sleep(checkpoint_interval(saving.size()));
  }
}

// A busy partition learns of a stranger or a loss from its next acknowledgement. An idle one has to look.
Task<> LibrdkafkaSink::watch_idle() {
  for (;;) {
    co_await loop_.sleep(watch_period);
    std::vector<std::pair<Turn, TargetOffset>> watched;
    std::vector<Place> places;
    for (const auto& [id, partition] : partitions_) {
      if (partition.slot == nullptr || !idle(partition)) continue;
      if (progress_of(id).map.has_changes()) unsaved_.insert(id);
      watched.emplace_back(partition.turn, progress_of(id).checkpoint.target_end);
      places.push_back(partition.target);
    }
    const auto still_idle = [&](std::size_t i) {
      Partition* partition = find(watched[i].first);
      const bool same = partition != nullptr && idle(*partition) &&
                        progress_of(partition->turn.id).checkpoint.target_end == watched[i].second;
      return same ? partition : nullptr;
    };

    const Offsets ends = co_await list_offsets(target_, places, OffsetQuery::end());
    std::vector<Stretch> stretches;
    for (std::size_t i = 0; i < watched.size(); ++i) {
      const TargetOffset known = watched[i].second;
      stretches.push_back({places[i], known, ends[i] && still_idle(i) != nullptr ? TargetOffset{*ends[i]} : known});
    }
    co_await pass_markers(target_, stretches, watch_period);
    for (std::size_t i = 0; i < watched.size(); ++i) {
      Partition* partition = still_idle(i);
      if (partition == nullptr || stretches[i].to == watched[i].second) continue;
      if (stretches[i].to < watched[i].second || !stretches[i].clear()) {
        reopen(*partition);
      } else {
        progress_of(partition->turn.id).checkpoint.target_end = stretches[i].from;
        unsaved_.insert(partition->turn.id);
      }
    }
  }
}

}  // namespace antipode::cluster
