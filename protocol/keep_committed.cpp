#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <unordered_set>

#include "protocol/records.h"
#include "protocol/reshape.h"

namespace antipode::protocol {
namespace {

// Leaves room for the header and a codec's framing within the smallest default of max.message.bytes, 1,000,012.
constexpr std::size_t max_reencoded_batch_size = std::size_t{960} << 10U;
// One call stops once it has made this much, or, since data can compress very well, has unpacked that much.
constexpr std::size_t max_made_size = std::size_t{4} << 20U;
constexpr std::size_t max_unpacked_size = std::size_t{64} << 20U;
// The most that lengths, deltas and attributes add to a record.
constexpr std::size_t max_record_overhead = 32;

// Follows which producers are inside an aborted transaction, as entries go by in order.
class AbortTracker {
 public:
  explicit AbortTracker(std::vector<AbortedTransaction> aborted) : upcoming_(std::move(aborted)) {
    std::ranges::sort(upcoming_, std::greater{}, &AbortedTransaction::first_offset);
  }

  // Whether `entry` holds committed data, rather than a marker or aborted records.
  Result<bool> admit(const LogEntry& entry) {
    const BatchHeader& header = entry.header;
    if (!header.transactional && !header.control) return true;
    while (!upcoming_.empty() && upcoming_.back().first_offset.value < header.end_offset()) {
      aborting_.insert(upcoming_.back().producer_id);
      upcoming_.pop_back();
    }
    if (!aborting_.contains(header.producer.id)) return !header.control;
    if (!header.control) return false;
    return is_abort_marker(entry).transform([&](bool aborts) {
      if (aborts) aborting_.erase(header.producer.id);
      return false;
    });
  }

 private:
  std::vector<AbortedTransaction> upcoming_;  // The earliest is last.
  std::unordered_set<std::int64_t> aborting_;
};

Error goes_backwards(std::int64_t offset, std::int64_t previous_end) {
  return {.what = fmt::format("offsets go backwards: {} follows {}", offset, previous_end - 1)};
}

// One call of keep_committed. `kept_.next` is the cursor: all before it has been dealt with.
class Sifter {
 public:
  Sifter(const Slice& record_set, SourceOffset from, std::vector<AbortedTransaction> aborted)
      : record_set_(record_set), aborts_(std::move(aborted)), kept_{.next = from} {}

  Committed run() && {
    for (LogReader reader(record_set_.view()); !reader.done() && !has_reencoded_enough();) {
      const std::string_view rest = reader.rest();
      Result<LogEntry> entry = reader.next();
      Result<> sifted = entry ? sift(*entry) : fail(std::move(entry.error()));
      if (!sifted) {
        kept_.damage = {.error = std::move(sifted.error()), .end = end_of_damage(rest, entry.has_value())};
        break;
      }
    }
    flush();
    return std::move(kept_);
  }

 private:
  Result<> sift(const LogEntry& entry) {
    const BatchHeader& header = entry.header;
    if (header.base_offset < previous_end_) return fail(goes_backwards(header.base_offset, previous_end_));
    const Result<bool> wanted = aborts_.admit(entry);
    if (!wanted) return fail(wanted.error());

    const SourceOffset end{header.end_offset()};
    if (end > kept_.next) {
      if (Result<> taken = *wanted ? keep(entry) : drop(entry); !taken) return taken;
      advance({.first = end});
      kept_.last_epoch = header.leader_epoch;
    }
    previous_end_ = end.value;
    return {};
  }

  Result<> keep(const LogEntry& entry) {
    const BatchHeader& header = entry.header;
    if (entry.magic < 2 || !header.dense() || header.log_append_time || header.base_offset < kept_.next.value) {
      return reencode(entry);
    }
    flush();
    kept_.batches.push_back({.codec = header.codec,
                             .record_count = header.record_count,
                             .base_timestamp = header.base_timestamp,
                             .max_timestamp = header.max_timestamp,
                             .payload = record_set_.share(entry.bytes.substr(batch_header_size))});
    note_kept({.first = {header.base_offset}, .count = header.record_count}, header.leader_epoch);
    return {};
  }

  // Dropped records are looked at only to find the first hole.
  Result<> drop(const LogEntry& entry) {
    const BatchHeader& header = entry.header;
    if (header.dense() || kept_.first_hole) {
      advance({.first = {header.base_offset}, .count = header.end_offset() - header.base_offset});
      return {};
    }
    return for_each_record(entry, [this](const Record& record) {
      if (record.offset >= kept_.next.value) advance({.first = {record.offset}, .count = 1});
    });
  }

  Result<> reencode(const LogEntry& entry) {
    // Only its first record shows where a v0 or v1 wrapper starts.
    std::optional<std::int64_t> overlap;
    const auto take = [&](const Record& record) {
      if (!overlap && record.offset < previous_end_) overlap = record.offset;
      if (!overlap && record.offset >= kept_.next.value) add(record, entry.header);
    };
    const Result<> read = for_each_record(entry, std::cref(take));
    return overlap ? fail(goes_backwards(*overlap, previous_end_)) : read;
  }

  void add(const Record& record, const BatchHeader& header) {
    const std::size_t size =
        record.key.value_or("").size() + record.value.value_or("").size() + record.headers.size() + max_record_overhead;
    if (builder_.codec() != header.codec || builder_.record_count() == max_reencoded_records ||
        builder_.uncompressed_size() + size > max_reencoded_batch_size) {
      flush();
      builder_.set_codec(header.codec);
    }
    builder_.add(record);
    if (note_kept({.first = {record.offset}, .count = 1}, header.leader_epoch)) made_size_ += sizeof(EpochSpan);
  }

  void flush() {
    if (builder_.record_count() == 0) return;
    unpacked_size_ += builder_.uncompressed_size();
    made_size_ += kept_.batches.emplace_back(builder_.finish()).size();
  }

  [[nodiscard]] bool has_reencoded_enough() const {
    return made_size_ >= max_made_size || unpacked_size_ >= max_unpacked_size;
  }

  // Tells whether it took a new span.
  bool note_kept(SourceSpan span, std::int32_t leader_epoch) {
    advance(span);
    std::vector<EpochSpan>& spans = kept_.spans;
    if (!spans.empty() && spans.back().span.end() == span.first && spans.back().leader_epoch == leader_epoch) {
      spans.back().span.count += span.count;
      return false;
    }
    spans.push_back({.span = span, .leader_epoch = leader_epoch});
    return true;
  }

  // Moves past offsets that the log holds. Any that this jumps over are a hole.
  void advance(SourceSpan present) {
    if (present.first > kept_.next && !kept_.first_hole) kept_.first_hole = kept_.next;
    kept_.next = present.end();
  }

  // A damaged header may claim any end, and skipping to a false one would lose good records. So something has to bear
  // it out: the entry that follows, or failing that its CRC or its record count.
  [[nodiscard]] SourceOffset end_of_damage(std::string_view rest, bool crc_holds) const {
    const SourceOffset one_on = kept_.next + (kept_.next.value < std::numeric_limits<std::int64_t>::max() ? 1 : 0);
    const Result<LogEntry> entry = peek_entry(rest);
    if (!entry || entry->header.base_offset < previous_end_) return one_on;
    const SourceOffset end{entry->header.end_offset()};
    const Result<LogEntry> following = peek_entry(rest.substr(entry->bytes.size()));
    const bool believable =
        following ? following->header.base_offset >= end.value : crc_holds || entry->magic < 2 || entry->header.dense();
    return believable ? std::max(end, one_on) : one_on;
  }

  const Slice& record_set_;
  AbortTracker aborts_;
  Committed kept_;
  std::int64_t previous_end_ = 0;
  BatchBuilder builder_{Codec::none};  // Neighbouring entries that need re-encoding share a batch.
  std::size_t made_size_ = 0;
  std::size_t unpacked_size_ = 0;
};

}  // namespace

Result<bool> is_abort_marker(const LogEntry& entry) {
  // A control record's key is a version and a type, of two bytes each. Type 0 is an abort.
  bool aborts = false;
  const Result<> read = for_each_record(entry, [&](const Record& record) {
    const std::string_view key = record.key.value_or("");
    aborts = key.size() >= 4 && load_big_endian<std::int16_t>(&key[2]) == 0;
  });
  return read.transform([&] { return aborts; });
}

Committed keep_committed(const Slice& record_set, SourceOffset from, std::vector<AbortedTransaction> aborted) {
  return Sifter(record_set, from, std::move(aborted)).run();
}

}  // namespace antipode::protocol
