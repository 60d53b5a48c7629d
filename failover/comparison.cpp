#include "failover/comparison.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "protocol/selection.h"

namespace antipode::failover {
namespace {

using protocol::Record;

constexpr std::size_t most_queued_bytes = 1 << 20;
constexpr std::size_t runs_at_a_time = 256;
constexpr std::int64_t ended = RecordQueue::ended;
constexpr std::string_view compacted = "compacted";

bool alike(const Record& a, const Record& b) {
  return a.timestamp == b.timestamp && a.key == b.key && a.value == b.value && a.headers == b.headers;
}

std::string parts_that_differ(const Record& a, const Record& b) {
  std::vector<std::string_view> parts;
  if (a.key != b.key) parts.emplace_back("key");
  if (a.value != b.value) parts.emplace_back("value");
  if (a.headers != b.headers) parts.emplace_back("headers");
  if (a.timestamp != b.timestamp) parts.emplace_back("timestamp");
  return fmt::format("{}", fmt::join(parts, ", "));
}

Difference lone(Side side, std::int64_t offset, std::optional<std::int64_t> partner, std::string detail) {
  Difference difference{.detail = std::move(detail)};
  difference.offset[side] = offset;
  difference.offset[other(side)] = partner;
  return difference;
}

bool covers(const offsets::UnsharedRange& range, Side side, std::int64_t offset) {
  return range.on_target == (side == Side::target) && range.from <= offset && offset < range.to;
}

}  // namespace

Comparison::Comparison(ComparisonPlan plan, Findings& findings)
    : plan_(std::move(plan)),
      findings_(findings),
      noted_(plan_.keys.divisor == 1 ? findings : repeated_),
      queues_{RecordQueue(plan_.read.source), RecordQueue(plan_.read.target)},
      next_run_(std::min(SourceOffset{plan_.read.source.from},
                         plan_.map.first_from(TargetOffset{plan_.read.target.from}).value_or({ended}))),
      unconfirmed_(plan_.confirmed_to) {
  for (const Side side : both_sides) ledgers_[side].narrow(plan_.keys);
}

bool Comparison::full(Side side) const { return queues_[side].bytes() >= most_queued_bytes; }

Result<> Comparison::add(Side side, protocol::Committed records) {
  if (looking_further_) {
    queues_[side].add({.next = records.next});
    return protocol::for_each_record(records, [&](const Record& record) { ledgers_[side].see(record); });
  }
  queues_[side].add(std::move(records));
  Result<> compared = compare();
  queues_[side].release_buffers();
  return compared;
}

Result<> Comparison::skip_expired(Side side, std::int64_t start) {
  plan_.read[side].from = std::max(plan_.read[side].from, start);
  return add(side, {.next = {start}});
}

Result<> Comparison::compare() {
  while (queues_.source.ready() && queues_.target.ready()) {
    const BySide<std::int64_t> heads{queues_.source.head(), queues_.target.head()};
    if (heads.source == ended && heads.target == ended) break;
    if (auto stepped = step(heads); !stepped) return stepped;
  }
  return {};
}

Result<> Comparison::step(BySide<std::int64_t> heads) {
  const offsets::Run* run = run_for(heads);
  const BySide<std::int64_t> first = run != nullptr ? BySide{run->source.value, run->target.value} : plan_.confirmed_to;
  const BySide<std::int64_t> depth{heads.source - first.source, heads.target - first.target};
  const bool paired = run != nullptr && depth.source == depth.target && depth.source >= 0;
  if (paired && take_equal_batches(run->count - depth.source)) return {};

  for (const Side side : both_sides) {
    if (heads[side] == ended) continue;
    if (auto unpacked = queues_[side].unpack(); !unpacked) return unpacked;
  }
  const Side behind =
      heads.target == ended || (heads.source != ended && depth.source < depth.target) ? Side::source : Side::target;
  if (paired) {
    take_pair();
  } else if (depth[behind] < 0) {
    take_lone(behind, std::nullopt);
  } else if (run != nullptr) {
    take_lone(behind, first[other(behind)] + depth[behind]);
  } else {
    take_unconfirmed(heads);
  }
  return {};
}

// The first run that one of the heads has yet to pass. Null after the last.
const offsets::Run* Comparison::run_for(BySide<std::int64_t> heads) {
  for (;; runs_.pop_front()) {
    if (runs_.empty()) runs_.append_range(plan_.map.runs(next_run_, runs_at_a_time));
    if (runs_.empty()) return nullptr;
    const offsets::Run& run = runs_.front();
    next_run_ = run.source + run.count;
    if (heads.source < next_run_.value || heads.target < run.target.value + run.count) return &run;
  }
}

bool Comparison::take_equal_batches(std::int64_t most_records) {
  const protocol::Batch* a = queues_.source.whole_batch();
  const protocol::Batch* b = queues_.target.whole_batch();
  // While a ledger waits for keys, it has to see them.
  if (a == nullptr || b == nullptr || in_doubt(Side::source) || in_doubt(Side::target)) return false;
  if (a->record_count > most_records || a->record_count != b->record_count || a->codec != b->codec ||
      a->base_timestamp != b->base_timestamp || a->payload != b->payload)
    return false;
  noted_.equal += a->record_count;
  for (const Side side : both_sides) queues_[side].pop_batch();
  return true;
}

void Comparison::take_pair() {
  const Record original = queues_.source.front();
  const Record copy = queues_.target.front();
  if (alike(original, copy)) {
    ++noted_.equal;
  } else {
    noted_.altered.add({{original.offset, copy.offset}, parts_that_differ(original, copy)});
  }
  for (const Side side : both_sides) pop(side);
}

void Comparison::take_lone(Side side, std::optional<std::int64_t> partner) {
  const Record record = queues_[side].front();
  const Side lacking = other(side);
  if (const auto cause = excuse(side, record, partner.has_value())) {
    if (!cause->empty()) noted_.allow(*cause, side, record.offset);
  } else if (!partner) {
    const bool waits = side == Side::source && record.offset >= plan_.confirmed_to.source;
    const char* detail = side == Side::source ? "never copied" : "not written by this flow";
    noted_.only_on(side).add(lone(side, record.offset, partner, waits ? "not copied yet" : detail));
  } else if (*partner < plan_.read[lacking].from) {
    noted_.allow("expired", side, record.offset);
  } else if (plan_.logs[lacking].compacted && *partner < plan_.logs[lacking].retained.to) {
    note_hole(side, record, *partner);
  } else {
    const char* detail = side == Side::source ? "copied, but not on the target" : "copied, but not on the source";
    noted_.only_on(side).add(lone(side, record.offset, partner, detail));
  }
  pop(side);
}

// A worker that was killed may have landed records that its checkpoint does not show.
void Comparison::take_unconfirmed(BySide<std::int64_t> heads) {
  const auto take = [&](Side side) {
    unconfirmed_[side] = heads[side] + 1;
    take_lone(side, std::nullopt);
  };
  for (const Side side : both_sides) {
    if (heads[side] != ended && excuse(side, queues_[side].front(), false)) return take(side);
  }
  if (heads.source != ended && heads.target != ended && alike(queues_.source.front(), queues_.target.front())) {
    unconfirmed_ = {heads.source + 1, heads.target + 1};
    return take_pair();
  }
  for (const Side side : both_sides) {
    const Side lacking = other(side);
    const bool has_hole = unconfirmed_[lacking] < heads[lacking] && heads[lacking] != ended;
    if (heads[side] == ended || !has_hole || !plan_.logs[lacking].compacted) continue;
    unconfirmed_[side] = heads[side] + 1;
    return take_lone(side, unconfirmed_[lacking]++);
  }
  const Side side = heads.target != ended ? Side::target : Side::source;
  take(side);
}

void Comparison::pop(Side side) {
  if (in_doubt(side)) ledgers_[side].see(queues_[side].front());
  queues_[side].pop();
}

std::optional<std::string_view> Comparison::excuse(Side side, const Record& record, bool mapped) const {
  if (!mapped) {
    std::optional<std::string_view> cause;
    for (const offsets::UnsharedRange& range : plan_.unshared) {
      if (covers(range, side, record.offset) && (!cause || range.cause.empty())) cause = range.cause;
    }
    if (cause) return cause;
  }
  // Into local logs, what `only` leaves out is mapped like any gap. A mirror's own end has nothing that stayed home.
  const auto& may_leave = plan_.logs[side].may_leave;
  const bool may_be_home = side == Side::source || record.offset < plan_.confirmed_to.target;
  return may_leave && may_be_home && !may_leave(record) ? std::optional("only") : std::nullopt;
}

void Comparison::note_hole(Side side, const Record& record, std::int64_t partner) {
  noted_.allow(compacted, side, record.offset);
  if (!record.key) return;  // The cleaner drops those.
  KeyLedger& ledger = ledgers_[other(side)];
  ledger.note_hole(record, partner);
  while (ledger.size() > plan_.most_keys) {
    KeySlice& keys = plan_.keys;
    postponed_.push_back({2 * keys.divisor, keys.remainder + keys.divisor});
    keys.divisor *= 2;
    for (const Side each : both_sides) ledgers_[each].narrow(keys);
  }
}

void Comparison::look_further(BySide<std::int64_t> ends) {
  for (const Side side : both_sides) {
    std::int64_t from = unread(side).to;
    if (!looking_further_ && ledgers_[side].has_tombstones()) from = plan_.read[side].from;
    queues_[side] = RecordQueue({from, in_doubt(side) ? ends[side] : from});
  }
  looking_further_ = true;
}

void Comparison::judge(Side side, const KeyLedger::Hole& hole) {
  findings_.disallow(compacted, side);
  const auto accepted = [&](const offsets::UnsharedRange& range) {
    return range.cause == missed_tombstone && covers(range, side, hole.other_offset);
  };
  if (std::ranges::any_of(plan_.unshared, accepted)) {
    findings_.allow(missed_tombstone, side, hole.other_offset);
  } else {
    findings_.only_on(side).add(lone(side, hole.other_offset, hole.offset, "the last record of its key"));
  }
}

std::vector<ComparisonPlan> Comparison::conclude() {
  for (const Side side : both_sides) {
    for (const KeyLedger::Hole& hole : ledgers_[other(side)].unexplained()) judge(side, hole);
  }
  std::vector<ComparisonPlan> further;
  for (const KeySlice keys : postponed_) further.emplace_back(plan_).keys = keys;
  return further;
}

}  // namespace antipode::failover
