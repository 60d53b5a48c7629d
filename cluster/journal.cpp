#include "cluster/journal.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.h"
#include "cluster/logs.h"
#include "cluster/read_index.h"
#include "protocol/error_code.h"
#include "protocol/records.h"
#include "protocol/reshape.h"

namespace antipode::cluster {
namespace {

constexpr Duration tombstone_retention = 24h;
// State older than this may have missed a deletion.
constexpr Duration longest_absence = tombstone_retention / 2;
constexpr Duration long_poll = 1s;
constexpr Duration index_period = 5s;

bool shows_origins(std::string_view key) {
  return key.starts_with(offsets::Topics::kind) || key.starts_with(offsets::Standings::kind) ||
         key.starts_with(offsets::FlowRecords::kind);
}

Task<Result<std::int64_t>> end_of(Cluster& cluster, const Place& place) {
  Backoff backoff;
  for (const Time deadline = cluster.loop().now() + net::Connection::patience;;) {
    auto end = (co_await list_offsets(cluster, {&place, 1}, OffsetQuery::end())).front();
    if (end || end.error().outcome == Outcome::refused || cluster.loop().now() >= deadline) co_return end;
    co_await backoff.wait(cluster.loop());
    if (auto refreshed = co_await cluster.refresh(); !refreshed) co_return fail(refreshed.error());
  }
}

}  // namespace

NewTopic Journal::topic_for(const Metadata& target) {
  const auto replicas = static_cast<std::int16_t>(std::min<std::size_t>(target.brokers.size(), 3));
  return {.replication_factor = replicas,
          .settings = {{"cleanup.policy", "compact"},
                       {"delete.retention.ms", std::to_string(to_ms(tombstone_retention))},
                       {"min.compaction.lag.ms", std::to_string(to_ms(1min))},
                       {"segment.bytes", std::to_string(16 << 20)},
                       {"segment.ms", std::to_string(to_ms(1h))},
                       {"max.message.bytes", std::to_string(12 << 20)},
                       {"message.timestamp.type", "LogAppendTime"},  // So that our own clock does not matter.
                       {"min.insync.replicas", replicas == 3 ? "2" : "1"},
                       {"unclean.leader.election.enable", "false"}}};
}

Journal::Journal(Cluster& cluster, Place place, Options options)
    : cluster_(cluster),
      place_(std::move(place)),
      options_(std::move(options)),
      whole_ms_(loop().wall_ms()),
      changed_(loop()),
      writer_(cluster, place_),
      tasks_(loop()) {}

Task<Result<std::unique_ptr<Journal>>> Journal::open(Cluster& cluster, std::string topic, Options options) {
  const TopicInfo* info = cluster.metadata().topic(topic);
  if (info == nullptr) co_return fail(fmt::format("'{}' is not on '{}'", topic, cluster.name()));
  auto journal = std::make_unique<Journal>(cluster, Place{std::move(topic), {info->id, 0}}, std::move(options));
  const auto end = co_await end_of(cluster, journal->place_);
  if (!end) co_return fail(end.error());
  co_await journal->load_index(*end);
  if (journal->next_offset_ == *end) journal->whole_at_ = *end;
  if (!journal->options_.glance) journal->tasks_.spawn(journal->follow());
  journal->tasks_.spawn(journal->keep_index());
  if (auto read = co_await journal->catch_up(); !read) co_return fail(read.error());
  co_return std::move(journal);
}

Task<> Journal::load_index(std::int64_t end) {
  if (options_.index.empty()) co_return;
  auto loaded = co_await read_index(loop(), options_.index);
  if (!loaded) co_return;
  auto& [stamp, state] = *loaded;
  if (stamp.journal_id != place_.id.topic || stamp.next_offset > end) co_return;
  if (loop().wall_ms() - stamp.written_ms > to_ms(longest_absence)) co_return;
  state_ = std::move(state);
  next_offset_ = indexed_offset_ = stamp.next_offset;
}

Task<> Journal::keep_index() {
  while (options_.keep_index) {
    co_await loop().sleep(index_period);
    co_await changed_.wait_for(index_period, [this] { return open_.empty(); });
    co_await save_index();
  }
}

Task<> Journal::save_index() {
  if (!options_.keep_index || whole_at_ != next_offset_ || indexed_offset_ == next_offset_) co_return;
  if (!open_.empty()) co_return;  // A start from the index would miss their entries.
  const auto stored = std::make_shared<Result<>>();
  const offsets::IndexStamp stamp{.journal_id = place_.id.topic, .next_offset = next_offset_, .written_ms = whole_ms_};
  std::function<void()> store =
      [stored, stamp, file = options_.index, from = std::exchange(indexed_offset_, next_offset_),
       changes = std::exchange(unindexed_, {})] { *stored = offsets::store_index(file, from, stamp, changes); };
  co_await loop().offload(std::move(store));
  if (*stored) co_return;
  log::warning("{}; the index is rebuilt from the target at the next start", stored->error().what);
  options_.keep_index = false;
  unindexed_.clear();
}

Task<> Journal::follow() {
  while (!broken_) co_await read(long_poll);
}

Task<> Journal::read(Duration hold) {
  const Cursor cursor{place_, next_offset_};
  const auto piece = (co_await read_logs(cluster_, Purpose::journal_read, {&cursor, 1}, hold)).front();
  if (loop().wall_ms() - whole_ms_ > to_ms(longest_absence)) {
    broken_ = Error{.what = fmt::format("'{}' went unread for too long", place_.topic), .outcome = Outcome::retryable};
  } else if (!piece) {
    note_failure(piece.error());
  } else if (auto applied = apply(piece->records.view()); !applied) {
    broken_ = applied.error();
  } else {
    trouble_.reset();
    if (next_offset_ >= piece->end) {
      whole_at_ = next_offset_;
      whole_ms_ = loop().wall_ms();
    }
  }
  changed_.notify();
  if (piece) co_return;
  co_await backoff_.wait(loop());
  co_await cluster_.refresh();
}

void Journal::note_failure(Error error) {
  const TopicInfo* info = cluster_.metadata().topic(place_.topic);
  if (info == nullptr || info->id != place_.id.topic || cluster_.replaced() || error.outcome == Outcome::refused) {
    error.what = fmt::format("cannot follow '{}': {}", place_.topic, error.what);
    broken_ = error;
  }
  trouble_ = std::move(error);
}

Result<> Journal::apply(std::string_view record_set) {
  for (protocol::LogReader reader(record_set); !reader.done();) {
    const auto entry = reader.next();
    if (!entry) return fail(entry.error());
    if (entry->header.end_offset() <= next_offset_) continue;
    if (auto applied = apply(*entry); !applied) return applied;
    next_offset_ = entry->header.end_offset();
  }
  return {};
}

Result<> Journal::apply(const protocol::LogEntry& batch) {
  const protocol::BatchHeader& header = batch.header;
  Result<> applied;
  if (header.control) {
    const auto aborts = is_abort_marker(batch);
    if (!aborts) return fail(aborts.error());
    if (*aborts) open_.abort(header.producer.id);
    for (const offsets::Entry& entry : open_.commit(header.producer.id)) {
      if (applied) applied = apply(header.base_offset, entry);
    }
    return applied;
  }
  const auto read = protocol::for_each_record(batch, [&](const protocol::Record& record) {
    const std::string_view key = record.key.value_or("");
    if (record.offset < next_offset_ || (options_.glance && !options_.whole && !shows_origins(key))) return;
    offsets::Entry entry{std::string(key), std::optional<std::string>(record.value)};
    if (header.transactional) {
      open_.hold(header.producer.id, record.offset, std::move(entry));
    } else if (applied) {
      open_.overtake(entry.key);
      applied = apply(record.offset, entry);
    }
  });
  return read ? applied : read;
}

Result<> Journal::apply(std::int64_t offset, const offsets::Entry& entry) {
  if (!state_.apply(entry.key, entry.value)) {
    return fail(fmt::format("offset {} of '{}' holds a record that this version cannot read", offset, place_.topic),
                "if a later release of antipode wrote it, run that release");
  }
  if (options_.keep_index) unindexed_.insert_or_assign(entry.key, entry.value);
  return {};
}

Task<Result<>> Journal::catch_up() {
  const auto end = co_await end_of(cluster_, place_);
  if (!end) co_return fail(end.error());
  for (Time heard = loop().now(); whole_at_ < *end && !broken_;) {
    if (!trouble_) heard = loop().now();
    if (loop().now() - heard > net::Connection::patience) co_return fail(*trouble_);
    if (options_.glance) {
      co_await read({});
    } else {
      co_await changed_.wait();
    }
  }
  if (broken_) co_return fail(*broken_);
  co_return {};
}

Task<Result<>> Journal::commit(offsets::Entries entries) {
  if (entries.empty()) co_return {};
  const auto end = co_await writer_.written(writer_.append(std::move(entries)));
  if (!end) {
    broken_ = end.error();
    changed_.notify();
  }
  while (!broken_ && whole_at_ < *end) co_await changed_.wait();
  if (broken_) co_return fail(*broken_);
  co_return {};
}

}  // namespace antipode::cluster
