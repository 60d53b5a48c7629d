#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "base/log.h"
#include "cluster/librdkafka_sink.h"
#include "cluster/librdkafka_transport.h"
#include "cluster/markers.h"
#include "protocol/error_code.h"

namespace antipode::cluster {
namespace {

using protocol::Codec;

constexpr Duration longest_transaction = 500ms;
constexpr Duration marker_patience = 5s;
constexpr Duration rest_after_denial = 10s;
constexpr Duration codec_change_period = 10s;

// Each commit costs every partition in it a marker and a run in the offset map.
Duration commit_interval(std::size_t partitions) { return 100ms + 1ms * static_cast<std::int64_t>(partitions); }

std::unexpected<Error> abandon(std::string why) {
  return fail(Error{.what = std::move(why), .outcome = Outcome::retryable});
}

}  // namespace

Task<> LibrdkafkaSink::run(Slot& slot) {
  for (Backoff backoff;;) {
    while (slot.members.empty() || !enlisted_) co_await slot.wake.wait();
    Transaction transaction;
    Result<> outcome = co_await bring_up(slot);
    while (outcome && !slot.outdated) outcome = co_await serve(slot, transaction);
    take_down(slot, outcome, transaction);
    co_await slot.producer.call([](PooledProducer& producer) {
      producer.give_up();
      return true;
    });
    if (outcome) continue;
    co_await backoff.wait(loop_);
    co_await target_.refresh();
  }
}

Task<Result<>> LibrdkafkaSink::bring_up(Slot& slot) {
  while (!lease_.valid()) co_await lease_.renewed().wait();
  slot.outdated = false;
  slot.codecs.clear();
  slot.mode.idempotent = journal_.writer().idempotent();
  slot.mode.max_batch_bytes = PooledProducer::usual_batch_bytes;
  for (const PartitionId id : slot.members)
    slot.mode.max_batch_bytes = std::min(slot.mode.max_batch_bytes, partitions_.at(id).limits.max_batch_bytes);
  auto start = [mode = slot.mode](PooledProducer& producer) { return producer.start(mode); };
  if (auto started = co_await slot.producer.call(std::move(start)); !started) co_return started;
  // Whoever takes the flow after this read also takes the transactional id after us. It shows, too, whether a commit
  // that was in doubt has happened.
  if (auto renewed = co_await lease_.renew(); !renewed) co_return renewed;
  slot.up = true;
  slot.started_at = loop_.now();
  slot.trouble.reset();
  someone_waits_.notify();
  co_return {};
}

void LibrdkafkaSink::take_down(Slot& slot, const Result<>& outcome, const Transaction& failed) {
  slot.up = false;
  if (!outcome && (!slot.trouble || slot.trouble->what != outcome.error().what))
    log::warning("{}; the producer starts again", outcome.error().what);
  slot.trouble = outcome ? std::nullopt : std::optional(outcome.error());
  // A denial does not name its topic, so each is tried alone.
  const bool denied =
      !outcome && outcome.error().code == std::to_underlying(protocol::ErrorCode::topic_authorization_failed);
  for (const PartitionId id : std::set(slot.members)) {
    const auto member = partitions_.find(id);
    if (member == partitions_.end()) continue;
    Partition& partition = member->second;
    const auto part = failed.find(id);
    if (part == failed.end() || find(part->second.turn) == nullptr) {
      reopen(partition, loop_.now() < partition.rests_until ? partition.trouble : std::nullopt);
      continue;
    }
    const Shipment& shipment = part->second.shipment;
    // What came before a refused record must arrive first.
    if (const auto& problem = shipment.problem(); problem && (!shipment.may_commit() || shipment.refused_first())) {
      give_up(id, *problem);
      continue;
    }
    const bool guilty = denied && partition.suspect;
    if (guilty) partition.rests_until = loop_.now() + rest_after_denial;
    partition.doubt = shipment.doubt();
    partition.suspect = denied || partition.doubt.count > 0;
    reopen(partition, guilty ? slot.trouble : std::nullopt);
  }
  slot.writing.clear();
}

Task<Result<>> LibrdkafkaSink::serve(Slot& slot, Transaction& transaction) {
  if (slot.settled.empty() && slot.ready.empty()) {
    co_await slot.wake.wait();
  } else if (slot.settled.empty() && slot.queued_bytes < bulk_bytes && loop_.now() < slot.due) {
    co_await slot.wake.wait_until(slot.due);
  } else if (co_await slot.producer.call([](PooledProducer& producer) { return producer.outdated(); })) {
    slot.outdated = true;
  } else if (!lease_.valid()) {
    co_await lease_.renewed().wait();
  } else if (!slot.settled.empty()) {
    co_return co_await commit_openings(slot);
  } else {
    co_return co_await commit_records(slot, transaction);
  }
  co_return {};
}

Task<Result<>> LibrdkafkaSink::commit_openings(Slot& slot) {
  offsets::Entries entries;
  std::vector<std::pair<Turn, offsets::TenureRank>> openings;
  slot.writing = std::exchange(slot.settled, {});
  for (const PartitionId id : slot.writing) {
    Partition& partition = partitions_.at(id);
    entries.append_range(std::exchange(partition.settled->entries, {}));
    openings.emplace_back(partition.turn, partition.settled->rank);
  }
  const auto read_back = [&] {
    return std::ranges::all_of(openings,
                               [&](const auto& each) { return progress_of(each.first.id).tenure >= each.second; });
  };
  if (auto committed = co_await commit(slot, std::move(entries), read_back); !committed) co_return committed;
  slot.writing.clear();
  someone_waits_.notify();
  for (const auto& [turn, rank] : openings) {
    Partition* partition = find(turn);
    if (partition == nullptr) continue;
    progress_of(turn.id).log_start = std::exchange(partition->settled, {})->log_start;
    begin_tenure(*partition, rank);
  }
  co_return {};
}

Task<Result<>> LibrdkafkaSink::commit_records(Slot& slot, Transaction& transaction) {
  const Time began = loop_.now();
  const auto goes_on = [&](const Part& part) {
    const Partition* partition = find(part.turn);
    return part.shipment.complete() && partition != nullptr && !partition->suspect;
  };
  do {
    if (auto sent = co_await send_queued(slot, transaction); !sent) co_return sent;
  } while (slot.queued_bytes >= bulk_bytes && loop_.now() < began + longest_transaction && lease_.valid() &&
           std::ranges::all_of(std::views::values(transaction), goes_on));
  if (transaction.empty()) co_return {};
  if (auto checked = co_await check_gaps(transaction); !checked) co_return checked;

  offsets::Entries entries;
  std::vector<std::pair<const offsets::Progress*, std::pair<offsets::TenureRank, std::int64_t>>> drafted_from;
  for (const auto& [id, part] : transaction) {
    const Partition* partition = find(part.turn);
    if (partition == nullptr || !current(*partition))
      co_return abandon("a partition was closed during its transaction");
    offsets::Progress& progress = progress_of(id);
    if (progress.map.has_changes()) save(id);
    unsaved_.erase(id);
    part.shipment.save(id, progress, loop_.wall_ms(), entries);
    drafted_from.emplace_back(&progress, std::pair(progress.tenure, progress.checkpoint.revision));
  }
  const auto read_back = [&] {
    return std::ranges::all_of(drafted_from, [](const auto& each) {
      return std::pair(each.first->tenure, each.first->checkpoint.revision) > each.second;
    });
  };
  if (auto committed = co_await commit(slot, std::move(entries), read_back); !committed) co_return committed;
  slot.due = began + commit_interval(transaction.size());
  co_await conclude(slot, std::exchange(transaction, {}));
  co_return {};
}

// All that are ready, or else the suspects of one topic.
std::vector<PartitionId> LibrdkafkaSink::choose(Slot& slot) {
  for (const PartitionId id : std::set(slot.ready)) {
    const auto found = partitions_.find(id);
    if (found != partitions_.end() && !current(found->second)) reopen(found->second);
  }
  const auto suspect = [this](PartitionId id) { return partitions_.at(id).suspect; };
  const auto first = slot.writing.empty() ? std::ranges::find_if(slot.ready, suspect) : slot.ready.end();
  const auto chosen = [&](PartitionId id) {
    return first == slot.ready.end() ? !suspect(id) : suspect(id) && id.topic == first->topic;
  };
  return std::ranges::to<std::vector>(slot.ready | std::views::filter(chosen));
}

Parcel LibrdkafkaSink::pack(Partition& partition, Shipment& shipment) {
  Slot& slot = *partition.slot;
  Parcel parcel{.target = partition.target, .max_batch_bytes = partition.limits.max_batch_bytes};
  for (const protocol::Committed& records : partition.queued) {
    if (parcel.codec == Codec::none) parcel.codec = codec_of(records);
  }
  slot.ready.erase(partition.turn.id);
  slot.writing.insert(partition.turn.id);
  slot.queued_bytes -= std::exchange(partition.queued_bytes, 0);
  shipment.pack(std::exchange(partition.queued, {}), parcel);
  if (parcel.batches.empty()) return parcel;

  // A topic's first records may have been too few to compress, and only a new producer can take another codec.
  Codec& known = codecs_[partition.target.id.topic];
  if (known == Codec::none) known = parcel.codec;
  parcel.codec = slot.codecs.try_emplace(partition.target.topic, known).first->second;
  if (parcel.codec != known && loop_.now() > slot.started_at + codec_change_period) slot.outdated = true;
  return parcel;
}

Task<Result<>> LibrdkafkaSink::send_queued(Slot& slot, Transaction& transaction) {
  std::vector<Parcel> parcels;
  std::vector<Shipment*> shipments;
  std::vector<Turn> turns;
  for (const PartitionId id : choose(slot)) {
    Partition& partition = partitions_.at(id);
    if (!transaction.contains(id))
      transaction.emplace(id, Part{partition.turn, Shipment(progress_of(id).checkpoint, partition.doubt)});
    Shipment& shipment = transaction.at(id).shipment;
    turns.push_back(partition.turn);
    if (Parcel parcel = pack(partition, shipment); !parcel.batches.empty()) {
      parcels.push_back(std::move(parcel));
      shipments.push_back(&shipment);
    }
  }
  for (const Turn turn : turns) {
    if (find(turn) != nullptr) listener_.on_progress(turn.id);
  }
  if (parcels.empty()) co_return {};
  auto send = [parcels = std::move(parcels)](PooledProducer& producer) { return producer.send(parcels); };
  const PooledProducer::Delivery delivery = co_await slot.producer.call(std::move(send));
  for (std::size_t i = 0; i < shipments.size(); ++i) shipments[i]->on_receipt(delivery.receipts[i]);
  if (delivery.outcome && !std::ranges::all_of(shipments, &Shipment::may_commit))
    co_return abandon(fmt::format("'{}' has lost records", target_.name()));
  co_return delivery.outcome;
}

// Some brokers mark a transaction's start too, and a coordinator may repeat a marker.
Task<Result<>> LibrdkafkaSink::check_gaps(const Transaction& transaction) {
  std::vector<Stretch> stretches;
  for (const auto& [id, part] : transaction) {
    const Partition* partition = find(part.turn);
    if (partition == nullptr) continue;
    for (const auto& [from, to] : part.shipment.gaps()) stretches.push_back({partition->target, from, to});
  }
  co_await pass_markers(target_, stretches, marker_patience);
  const auto odd = std::ranges::find_if_not(stretches, &Stretch::clear);
  if (odd == stretches.end()) co_return {};
  co_return abandon(fmt::format("{} has something unexpected at offset {}", odd->place, odd->from));
}

// Returns once the flow's state has the entries, which `read_back` tells.
Task<Result<>> LibrdkafkaSink::commit(Slot& slot, offsets::Entries entries, std::function<bool()> read_back) {
  if (!transactional()) co_return co_await journal_.commit(std::move(entries));
  // An older checkpoint that landed after these would outlive them in compaction.
  JournalWriter& writer = journal_.writer();
  if (const auto flushed = co_await writer.written(writer.append({})); !flushed) co_return fail(flushed.error());
  auto commit = [place = journal_.place(), entries = std::move(entries)](PooledProducer& producer) {
    return producer.commit(place, entries);
  };
  if (auto committed = co_await slot.producer.call(std::move(commit)); !committed) co_return committed;
  if (co_await journal_.changed().wait_for(net::Connection::patience, std::move(read_back))) co_return {};
  co_return abandon(fmt::format("'{}' did not show a commit in time", journal_.place().topic));
}

// A group that is caught up belongs after the transaction's marker, whose offset only the log can tell.
Task<> LibrdkafkaSink::conclude(Slot& slot, Transaction transaction) {
  std::vector<Stretch> stretches;
  for (const auto& [id, part] : transaction) {
    const Partition* partition = find(part.turn);
    const TargetOffset end = progress_of(id).checkpoint.target_end;
    const bool marked = partition != nullptr && transactional() && part.shipment.has_landed();
    stretches.push_back({marked ? partition->target : Place{}, end, marked ? end + 1 : end});
  }
  co_await pass_markers(target_, stretches, marker_patience);
  slot.writing.clear();
  if (!waiting_.empty()) someone_waits_.notify();
  auto stretch = stretches.begin();
  for (const auto& [id, part] : transaction) {
    const Stretch& passed = *stretch++;
    Partition* partition = find(part.turn);
    if (partition == nullptr) continue;
    if (TargetOffset& end = progress_of(id).checkpoint.target_end; current(*partition) && passed.from > end) {
      end = passed.from;
      unsaved_.insert(id);
    }
    partition->doubt = part.shipment.doubt();
    partition->suspect = partition->doubt.count > 0;
    if (part.shipment.problem()) {
      give_up(id, *part.shipment.problem());
    } else if (!part.shipment.complete() || !passed.clear()) {
      reopen(*partition);
    } else {
      listener_.on_progress(id);
    }
  }
}

}  // namespace antipode::cluster
