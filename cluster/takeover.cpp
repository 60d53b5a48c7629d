#include "cluster/takeover.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <ranges>
#include <set>

#include "base/log.h"
#include "cluster/logs.h"
#include "cluster/transport_choice.h"

namespace antipode::cluster {
namespace {

constexpr Duration longest_wait_for_marker = 5s;

std::vector<Claim*> still_open(std::span<Claim> claims) {
  std::vector<Claim*> open;
  for (Claim& claim : claims) {
    if (claim.open() && !claim.settlement.sealed()) open.push_back(&claim);
  }
  return open;
}

std::vector<Place> places_of(const std::vector<Claim*>& claims) {
  std::vector<Place> places;
  places.reserve(claims.size());
  for (const Claim* claim : claims) places.push_back(claim->target);
  return places;
}

void fail_open(std::span<Claim> claims, const Error& error) {
  for (Claim* claim : still_open(claims)) claim->error = error;
}

// A marker that cannot be replicated would hold up the transactional id, and with it every other partition's fence.
Result<> check_writable(const Metadata& metadata, const Claim& claim) {
  const auto leader = metadata.leader(claim.target);
  if (!leader) return fail(leader.error());
  const std::int32_t needed = std::min(claim.min_in_sync, leader->partition.replicas);
  if (leader->partition.in_sync >= needed) return {};
  return fail(fmt::format("{} has {} replicas in sync and needs {}", claim.target, leader->partition.in_sync, needed));
}

void read_headers(Claim& claim, const Result<LogPiece>& piece) {
  if (!piece) {
    claim.error = piece.error();
    return;
  }
  for (protocol::LogReader reader(piece->records.view()); !reader.done() && claim.open();) {
    if (const auto entry = reader.next()) {
      claim.settlement.see(entry->header, entry->header.control && is_abort_marker(*entry).value_or(false));
    } else {
      claim.error = entry.error();
    }
  }
}

using Epochs = std::list<std::pair<Fence, Result<Producer>>>;

// A new epoch is granted only once the id's last transaction has ended, one way or the other.
Task<Result<Epochs>> next_epochs(Cluster& target, const std::set<std::string>& transactional_ids) {
  Epochs epochs;
  TaskGroup asking(target.loop());
  for (const std::string& id : transactional_ids) {
    auto& [fence, granted] = epochs.emplace_back(Fence(target, id), Producer{});
    asking.spawn(fence.next_epoch(), granted);
  }
  co_await asking.join();
  for (const auto& [fence, granted] : epochs) {
    if (!granted) co_return fail(granted.error());
  }
  co_return std::move(epochs);
}

}  // namespace

offsets::Entries Claim::begin(const Opening& opening, offsets::Progress& progress, const offsets::FlowState& state,
                              std::int64_t now_ms) const {
  settlement.apply(progress, now_ms);
  offsets::Entries entries = opening.also;
  if (opening.cutting) entries.append_range(opening.cutting(progress, settlement.first_stranger()));
  if (settlement.repeated() == 0) return entries;
  const std::string message =
      settlement.last_producer() == unfenced_writer
          ? fmt::format("{} records on {} before offset {} had no checkpoint, and are copied again",
                        settlement.repeated(), target, progress.checkpoint.target_end)
          : fmt::format("a stalled request repeated {} records on {}, shortly before offset {}", settlement.repeated(),
                        target, progress.tenure.marker);
  log::error("{}", message);
  state.record(id, now_ms + 1, {.cause = "repeated", .message = message}, entries);
  return entries;
}

Task<Result<>> Takeover::enlist(std::vector<std::string> transactional_ids) {
  if (auto shut_out = co_await shut_out_pools(); !shut_out || transactional_ids.empty()) co_return shut_out;
  own_pool_ = target_.loop().random();
  pool_ids_.insert_range(transactional_ids);
  co_return co_await journal_.commit({offsets::Pools::put(*own_pool_, transactional_ids)});
}

Task<Result<>> Takeover::shut_out_pools() {
  if (lease_.borrowed()) {
    if (auto read = co_await lease_.renew(); !read) co_return read;
  }
  const auto foreign = [this](const auto& pool) { return pool.first != own_pool_; };
  if (std::ranges::none_of(journal_.state().pools, foreign)) co_return {};
  while (!lease_.valid()) co_await lease_.renewed().wait();

  std::set<std::string> ids;
  offsets::Entries removals;
  for (const auto& [key, pool] : journal_.state().pools | std::views::filter(foreign)) {
    ids.insert_range(pool);
    removals.push_back(offsets::Pools::remove(key));
  }
  if (auto epochs = co_await next_epochs(target_, ids); !epochs) co_return fail(epochs.error());
  pool_ids_.merge(ids);
  // Beside a command, the daemon takes its ids back. A worker's predecessors never do.
  if (lease_.borrowed()) co_return co_await journal_.catch_up();
  co_return co_await journal_.commit(std::move(removals));
}

// The logs that a pool wrote last and that have an open transaction, with where that starts.
Task<std::map<Claim*, TargetOffset>> Takeover::find_stuck(std::span<Claim> claims) {
  std::vector<Claim*> pooled = still_open(claims);
  std::erase_if(pooled, [](const Claim* claim) { return claim->settlement.last_producer() != transactional_writer; });
  std::map<Claim*, TargetOffset> stuck;
  if (pooled.empty()) co_return stuck;
  const std::vector<Place> places = places_of(pooled);
  const Offsets ends = co_await list_offsets(target_, places, OffsetQuery::end());
  const Offsets stable_ends = co_await list_offsets(target_, places, OffsetQuery::stable_end());
  for (std::size_t i = 0; i < pooled.size(); ++i) {
    const auto tried = unstuck_.find(pooled[i]->id);
    if (!ends[i] || !stable_ends[i]) {
      pooled[i]->error = (ends[i] ? stable_ends[i] : ends[i]).error();
    } else if (*stable_ends[i] < *ends[i] && (tried == unstuck_.end() || tried->second.value != *stable_ends[i])) {
      stuck[pooled[i]] = {*stable_ends[i]};
    }
  }
  co_return stuck;
}

// Kafka 4.3 writes no marker to a partition that has no leader when a transaction ends (KAFKA-20734). The records would
// then share the fate of the producer's next transaction. So they get an empty one now, which ends as the journal says:
// with a commit if a checkpoint covers them. A stranger's transaction is not touched by this.
Task<Result<>> Takeover::end_stuck(std::span<Claim> claims) {
  if (pool_ids_.empty() || !takes_fence(target_.metadata())) co_return {};
  if ((co_await find_stuck(claims)).empty()) co_return {};
  auto epochs = co_await next_epochs(target_, pool_ids_);
  if (!epochs) co_return fail(epochs.error());
  if (auto read = co_await lease_.renew(); !read) co_return read;

  auto stuck = co_await find_stuck(claims);
  for (const auto& [claim, first] : stuck)
    claim->error = Error{.what = "a transaction was left open", .outcome = Outcome::retryable};
  const auto covered = [this](const auto& each) {
    return each.second < journal_.state().progress.at(each.first->id).checkpoint.target_end;
  };
  const bool commit = std::ranges::any_of(stuck, covered);
  std::erase_if(stuck, [&](const auto& each) { return covered(each) != commit; });
  if (stuck.empty()) co_return {};
  std::vector<Place> places = places_of(std::ranges::to<std::vector>(std::views::keys(stuck)));
  log::warning("{} has an open transaction; any of ours there is now {}", places.front(),
               commit ? "committed" : "aborted");
  if (!commit) places.push_back(journal_.place());
  for (auto& [fence, granted] : *epochs) {
    const auto refusals = co_await fence.mark(*granted, places, commit);
    if (!refusals || !refusals->empty()) co_return fail(refusals ? refusals->begin()->second : refusals.error());
  }
  if (auto landed = co_await next_epochs(target_, pool_ids_); !landed) co_return fail(landed.error());
  for (const auto& [claim, first] : stuck) unstuck_[claim->id] = first;
  co_return {};
}

Task<> Takeover::inspect(std::span<Claim> claims) {
  const std::vector<Claim*> open = still_open(claims);
  const std::vector<Place> places = places_of(open);
  const Offsets starts = co_await list_offsets(target_, places, OffsetQuery::start());
  const Offsets ends = co_await list_offsets(target_, places, OffsetQuery::end());
  for (std::size_t i = 0; i < open.size(); ++i) {
    if (starts[i] && ends[i]) {
      open[i]->end = {*ends[i]};
      open[i]->settlement.see_bounds({*starts[i]}, open[i]->end);
    } else {
      open[i]->error = (starts[i] ? ends[i] : starts[i]).error();
    }
  }
  co_await scan(claims, false);
}

Task<> Takeover::take(std::span<Claim> claims) {
  for (Claim& claim : claims) {
    if (auto writable = check_writable(target_.metadata(), claim); !writable) claim.error = writable.error();
  }
  if (auto ended = co_await end_stuck(claims); !ended) fail_open(claims, ended.error());
  // Looking first keeps markers out of a stranger's topic.
  co_await inspect(claims);
  for (Claim* claim : still_open(claims)) {
    if (!claim->fenced) claim->settlement.seal();
  }
  co_await fence(claims);
  co_await scan(claims, true);
  if (std::ranges::all_of(claims, [](const Claim& claim) { return claim.error.has_value(); })) co_return;
  // Whatever landed before a marker had its anchors journalled before that, so this read finds them.
  if (auto renewal = co_await lease_.renew(); !renewal) {
    for (Claim& claim : claims) claim.error = renewal.error();
  }
}

Task<> Takeover::fence(std::span<Claim> claims) {
  for (std::vector<Claim*> open; !(open = still_open(claims)).empty();) {
    while (!lease_.valid()) co_await lease_.renewed().wait();
    const auto producer = co_await fence_.next_epoch();
    if (!producer) co_return fail_open(claims, producer.error());
    // A marker shuts out only its own producer id. Under another id, the old worker must be left to stop by itself.
    const bool new_id = std::ranges::any_of(open, [&](const Claim* claim) {
      return claim->settlement.last_producer().id >= 0 && claim->settlement.last_producer().id != producer->id;
    });
    if (new_id) co_await target_.loop().sleep(lease_.predecessor_expires() - target_.loop().now());

    const auto refusals = co_await fence_.mark(*producer, places_of(open));
    if (!refusals) co_return fail_open(claims, refusals.error());
    for (Claim* claim : open) {
      claim->settlement.expect_marker(*producer);
      const auto refusal = refusals->find({claim->target.topic, claim->target.id.partition});
      if (refusal != refusals->end()) claim->error = refusal->second;
    }
    if (refusals->empty()) co_return;
    if (still_open(claims).size() == open.size()) co_return fail_open(claims, refusals->begin()->second);
  }
}

Task<> Takeover::scan(std::span<Claim> claims, bool until_marker) {
  Time advanced = target_.loop().now();
  for (;;) {
    std::vector<Claim*> reading = still_open(claims);
    std::erase_if(reading,
                  [&](const Claim* claim) { return !until_marker && claim->settlement.position() >= claim->end; });
    if (reading.empty()) co_return;
    if (target_.loop().now() - advanced > longest_wait_for_marker) {
      for (Claim* claim : reading)
        claim->error = Error{.what = fmt::format("{} did not show our marker in time", claim->target)};
      co_return;
    }
    std::vector<Cursor> cursors;
    cursors.reserve(reading.size());
    for (const Claim* claim : reading) cursors.push_back({claim->target, claim->settlement.position().value});
    const auto pieces = co_await read_logs(target_, Purpose::takeover, cursors, 100ms);
    for (std::size_t i = 0; i < reading.size(); ++i) {
      read_headers(*reading[i], pieces[i]);
      if (reading[i]->settlement.position().value != cursors[i].offset) advanced = target_.loop().now();
    }
  }
}

}  // namespace antipode::cluster
