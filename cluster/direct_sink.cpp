#include "cluster/direct_sink.h"

#include "cluster/logs.h"

namespace antipode::cluster {
namespace {

constexpr std::size_t lanes_per_broker = 2;
constexpr std::size_t unsent_bytes_per_partition = 1 << 20;
constexpr Duration watch_period = 2s;

}  // namespace

std::unique_ptr<Sink> make_direct_sink(Cluster& target, Journal& journal, Lease& lease, std::string transactional_id,
                                       Sink::Listener& listener) {
  return std::make_unique<DirectSink>(target, journal, lease, std::move(transactional_id), listener);
}

DirectSink::DirectSink(Cluster& target, Journal& journal, Lease& lease, std::string transactional_id,
                       Listener& listener)
    : target_(target),
      loop_(target.loop()),
      journal_(journal),
      lease_(lease),
      listener_(listener),
      fence_(target, std::move(transactional_id)),
      takeover_(target, journal, lease, fence_),
      someone_waits_(loop_),
      checkpoint_wanted_(loop_),
      lanes_(lanes_per_broker),
      tasks_(loop_) {
  tasks_.spawn(take_waiting());
  tasks_.spawn(keep_checkpoints());
  tasks_.spawn(watch_idle());
}

void DirectSink::open(PartitionId id, const Place& target, Opening opening) {
  close(id);
  partitions_.emplace(id, Partition{.turn = {id, ++turns_}, .target = target, .opening = std::move(opening)});
  waiting_.insert(id);
  someone_waits_.notify();
}

void DirectSink::close(PartitionId id) {
  const auto found = partitions_.find(id);
  if (found == partitions_.end()) return;
  drop_tenure(found->second);
  waiting_.erase(id);
  partitions_.erase(found);
}

void DirectSink::append(PartitionId id, protocol::Committed records) {
  Partition& partition = partitions_.at(id);
  if (partition.tenure->current()) partition.tenure->append(std::move(records), loop_.wall_ms());
  note_change(partition);
}

bool DirectSink::has_room(PartitionId id) const {
  return partitions_.at(id).tenure->unsent_bytes() < unsent_bytes_per_partition;
}

std::optional<Error> DirectSink::trouble(PartitionId id) const {
  const auto found = partitions_.find(id);
  return found == partitions_.end() ? std::nullopt : found->second.trouble;
}

DirectSink::Partition* DirectSink::find(Turn turn) {
  const auto found = partitions_.find(turn.id);
  return found != partitions_.end() && found->second.turn.number == turn.number ? &found->second : nullptr;
}

DirectSink::Partition* DirectSink::find_tenure(Turn turn) {
  Partition* partition = find(turn);
  if (partition == nullptr || partition->tenure->current()) return partition;
  end_tenure(*partition, {});
  return nullptr;
}

Claim DirectSink::claim_for(const Partition& partition) {
  return {.id = partition.turn.id,
          .target = partition.target,
          .min_in_sync = partition.limits.min_in_sync,
          .settlement = Settlement(progress_of(partition), partition.opening, partition.target.id.topic)};
}

Task<> DirectSink::take_waiting() {
  Backoff backoff;
  for (;;) {
    while (waiting_.empty()) co_await someone_waits_.wait();
    if (std::ranges::any_of(waiting_, [this](PartitionId id) { return partitions_.at(id).trouble.has_value(); })) {
      co_await backoff.wait(loop_);
      co_await target_.refresh();
    }
    if (producer_expiry_ms_ == 0) producer_expiry_ms_ = co_await producer_expiry_ms(target_);
    if (const auto shut_out = co_await takeover_.shut_out_pools(); !shut_out) {
      for (const PartitionId id : waiting_) partitions_.at(id).trouble = shut_out.error();
      continue;
    }
    std::vector<Claim> claims;
    std::vector<Turn> turns;
    for (const PartitionId id : waiting_) {
      claims.push_back(claim_for(partitions_.at(id)));
      turns.push_back(partitions_.at(id).turn);
    }
    co_await takeover_.take(claims);
    for (std::size_t i = 0; i < claims.size(); ++i) {
      if (Partition* partition = find(turns[i])) conclude(*partition, claims[i]);
    }
  }
}

void DirectSink::conclude(Partition& partition, const Claim& claim) {
  const auto leader = target_.metadata().leader(partition.target);
  if (claim.error || !leader) {
    partition.trouble = claim.error ? *claim.error : leader.error();
  } else if (!claim.settlement.based_on(progress_of(partition))) {
    partition.trouble = Error{.what = "another daemon was still writing"};
  } else if (claim.settlement.problem()) {
    end_tenure(partition, {claim.settlement.problem()});
  } else {
    begin_tenure(partition, claim);
    join_lane(partition, leader->address);
    listener_.on_opened(claim.id, progress_of(partition).checkpoint.source);
  }
}

void DirectSink::begin_tenure(Partition& partition, const Claim& claim) {
  const PartitionId id = partition.turn.id;
  offsets::Progress& progress = progress_of(partition);
  offsets::Entries entries =
      claim.begin(std::exchange(partition.opening, {}), progress, journal_.state(), loop_.wall_ms());
  progress.save(id, entries);
  journal_.writer().append(std::move(entries));
  partition.tenure.emplace(progress, producer_expiry_ms_, loop_.wall_ms());
  partition.trouble.reset();
  waiting_.erase(id);
}

void DirectSink::drop_tenure(Partition& partition) {
  if (!partition.tenure) return;
  const PartitionId id = partition.turn.id;
  urgent_.erase(id);
  if (unsaved_.erase(id) > 0 && partition.tenure->current()) {
    offsets::Entries entries;
    progress_of(partition).save(id, entries);
    journal_.writer().append(std::move(entries));
  }
  partition.tenure.reset();
  partition.turn.number = ++turns_;
  partition.in_line = false;
  --std::exchange(partition.lane, nullptr)->members;
}

void DirectSink::end_tenure(Partition& partition, Tenure::End end, std::optional<Error> trouble) {
  const PartitionId id = partition.turn.id;
  if (end.problem) {
    close(id);
    listener_.on_sink_problem(id, std::move(*end.problem));
    return;
  }
  drop_tenure(partition);
  partition.trouble = std::move(trouble);
  waiting_.insert(id);
  someone_waits_.notify();
  listener_.on_interrupted(id);
}

void DirectSink::note_change(Partition& partition) {
  if (unsaved_.empty()) checkpoint_wanted_.notify();
  unsaved_.insert(partition.turn.id);
  if (partition.tenure->needs_checkpoint()) {
    urgent_.insert(partition.turn.id);
    checkpoint_wanted_.notify();
  }
  get_in_line(partition);
}

// What was sent since the last checkpoint is read back after a crash.
Task<> DirectSink::keep_checkpoints() {
  for (Time due = loop_.now();;) {
    while (urgent_.empty() && (unsaved_.empty() || loop_.now() < due)) {
      co_await checkpoint_wanted_.wait_until(unsaved_.empty() ? Time::max() : due);
    }
    std::set<PartitionId> saving = std::exchange(urgent_, {});
    if (loop_.now() >= due) {
      saving.merge(std::exchange(unsaved_, {}));
      due = loop_.now() + checkpoint_interval(saving.size());
    }
    std::vector<std::pair<Turn, std::int64_t>> covered;
    JournalWriter::Ticket ticket = 0;
    for (const PartitionId id : saving) {
      Partition& partition = partitions_.at(id);
      if (!partition.tenure->current()) continue;
      offsets::Entries entries;
      progress_of(partition).save(id, entries);
      ticket = journal_.writer().append(std::move(entries));
      covered.emplace_back(partition.turn, partition.tenure->coverage());
    }
    if (!co_await journal_.writer().written(ticket)) co_return;  // The lease fails too, which ends the worker.
    for (const auto& [turn, coverage] : covered) {
      Partition* partition = find_tenure(turn);
      if (partition == nullptr) continue;
      partition->tenure->on_journalled(coverage);
      if (partition->tenure->needs_checkpoint()) urgent_.insert(turn.id);
      get_in_line(*partition);
    }
  }
}

Task<> DirectSink::watch_idle() {
  for (Time renew_at = loop_.now() + 1h;;) {
    co_await loop_.sleep(watch_period);
    co_await check_idle_logs();
    if (loop_.now() < renew_at || !waiting_.empty()) continue;
    producer_expiry_ms_ = co_await producer_expiry_ms(target_);
    // The coordinator forgets an unused transactional id after a week, and its markers would then fence nobody.
    if (lease_.valid() && co_await fence_.next_epoch()) renew_at = loop_.now() + 24h;
  }
}

// A busy partition learns of a new leader, a stranger or a loss from its next reply. An idle one has to look.
Task<> DirectSink::check_idle_logs() {
  std::vector<std::pair<Turn, TargetOffset>> idle;
  std::vector<Place> places;
  for (auto& [id, partition] : partitions_) {
    if (!partition.tenure || partition.tenure->in_flight()) continue;
    if (progress_of(partition).map.has_changes()) note_change(partition);
    if (const auto leader = target_.metadata().leader(partition.target)) join_lane(partition, leader->address);
    idle.emplace_back(partition.turn, progress_of(partition).checkpoint.target_end);
    places.push_back(partition.target);
  }
  const auto still_idle = [&](std::size_t i) {
    Partition* partition = find_tenure(idle[i].first);
    const bool same = partition != nullptr && !partition->tenure->in_flight() &&
                      progress_of(*partition).checkpoint.target_end == idle[i].second;
    return same ? partition : nullptr;
  };

  const Offsets ends = co_await list_offsets(target_, places, OffsetQuery::end());
  std::vector<Claim> claims;
  std::vector<std::size_t> suspects;
  for (std::size_t i = 0; i < idle.size(); ++i) {
    const Partition* partition = still_idle(i);
    if (partition == nullptr || !ends[i] || *ends[i] == idle[i].second.value) continue;
    claims.push_back(claim_for(*partition));
    suspects.push_back(i);
  }
  co_await takeover_.inspect(claims);
  for (std::size_t i = 0; i < claims.size(); ++i) {
    Partition* partition = still_idle(suspects[i]);
    if (partition == nullptr || claims[i].error) continue;
    if (claims[i].settlement.saw_only_markers()) {  // Coordinators may repeat one.
      progress_of(*partition).checkpoint.target_end = claims[i].settlement.position();
      note_change(*partition);
    } else {
      end_tenure(*partition, {});
    }
  }
}

}  // namespace antipode::cluster
