#include "integration-tests/harness/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include "integration-tests/harness/consumer.h"
#include "integration-tests/harness/wait.h"

namespace antipode::harness {
namespace {

using Kind = Fault::Kind;
using RecordList = std::vector<const Record*>;

constexpr std::array kind_names{"lost", "repeated", "reordered", "altered", "aborted but copied", "unexpected"};

bool same_content(const Record& a, const Record& b) {
  return a.partition == b.partition && a.timestamp_ms == b.timestamp_ms && a.key == b.key && a.value == b.value &&
         a.headers == b.headers;
}

enum Field : std::uint8_t { partition_field, key_field, value_field, headers_field, timestamp_field, no_field };
constexpr std::array field_names{"partition", "key", "value", "headers", "timestamp"};

// Equal for records that differ in nothing but `ignored`.
std::string fingerprint(const Record& record, Field ignored = no_field) {
  const auto text = [](const NullableBytes& bytes) {
    return bytes ? fmt::format("{}:{}", bytes->size(), *bytes) : "-";
  };
  std::string headers;
  for (const Header& header : record.headers) headers += text(header.name) + text(header.value);
  std::array fields{std::to_string(record.partition), text(record.key), text(record.value), headers,
                    std::to_string(record.timestamp_ms)};
  if (ignored != no_field) fields.at(ignored).clear();
  return fmt::format("{}|{}|{}|{}|{}", fields[0], fields[1], fields[2], fields[3], fields[4]);
}

std::string place(const Record& record) { return fmt::format("[{}]@{}", record.partition, record.offset); }

// Records that can each be claimed once, by content. Among equals the earliest goes first.
class Pool {
 public:
  explicit Pool(const RecordList& records, Field ignored = no_field) : ignored_(ignored) {
    for (const Record* record : records | std::views::reverse)
      waiting_[fingerprint(*record, ignored)].push_back(record);
  }

  const Record* claim(const Record& like) {
    const auto found = waiting_.find(fingerprint(like, ignored_));
    if (found == waiting_.end() || found->second.empty()) return nullptr;
    const Record* claimed = found->second.back();
    found->second.pop_back();
    return claimed;
  }

  [[nodiscard]] bool ever_held(const Record& like) const { return waiting_.contains(fingerprint(like, ignored_)); }

 private:
  Field ignored_;
  std::map<std::string, RecordList> waiting_;
};

RecordList wanted_records(const History& source, const Missing& missing) {
  RecordList wanted;
  for (const Record& record : source.committed) {
    if (!missing || !missing(record)) wanted.push_back(&record);
  }
  return wanted;
}

RecordList aborted_records(const History& source) {
  const auto position = [](const Record& record) { return std::pair(record.partition, record.offset); };
  RecordList aborted;
  for (const Record& record : source.uncommitted) {
    if (!std::ranges::binary_search(source.committed, position(record), {}, position)) aborted.push_back(&record);
  }
  return aborted;
}

// Explains how what one reader saw differs from what was wanted.
class Diagnosis {
 public:
  Diagnosis(RecordList wanted, const RecordList& aborted, const Records& seen) : absent_(std::move(wanted)) {
    match_exactly(Pool(aborted), seen);
    for (const Field field : {partition_field, key_field, value_field, headers_field, timestamp_field}) {
      match_except_for(field);
    }
    for (const Record* record : absent_) note(Kind::lost, "source " + place(*record));
    for (const Record* record : strange_) note(Kind::unexpected, "target " + place(*record));
  }

  std::vector<Fault> faults() && { return std::move(faults_); }

 private:
  void match_exactly(const Pool& aborted, const Records& seen) {
    Pool pool(absent_);
    std::map<int, std::int64_t> furthest;
    for (const Record& copy : seen) {
      if (const Record* original = pool.claim(copy)) {
        found_.insert(original);
        std::int64_t& offset = furthest[copy.partition];
        if (original->offset < offset) note(Kind::reordered, pair_text(*original, copy));
        offset = std::max(offset, original->offset);
      } else if (pool.ever_held(copy)) {
        note(Kind::repeated, "target " + place(copy));
      } else if (aborted.ever_held(copy)) {
        note(Kind::aborted_but_copied, "target " + place(copy));
      } else {
        strange_.push_back(&copy);
      }
    }
    forget_found();
  }

  void match_except_for(Field field) {
    Pool pool(absent_, field);
    std::erase_if(strange_, [&](const Record* copy) {
      const Record* original = pool.claim(*copy);
      if (original == nullptr) return false;
      found_.insert(original);
      note(Kind::altered, fmt::format("{} of {}", field_names.at(field), pair_text(*original, *copy)));
      return true;
    });
    forget_found();
  }

  static std::string pair_text(const Record& original, const Record& copy) {
    return fmt::format("source {}, at target {}", place(original), place(copy));
  }
  void forget_found() {
    std::erase_if(absent_, [&](const Record* record) { return found_.contains(record); });
  }
  void note(Kind kind, std::string detail) { faults_.push_back({.kind = kind, .detail = std::move(detail)}); }

  RecordList absent_;   // Wanted, and not yet found on the target.
  RecordList strange_;  // On the target, and not yet explained.
  std::set<const Record*> found_;
  std::vector<Fault> faults_;
};

}  // namespace

History read_history(const std::string& bootstrap, const std::string& topic) {
  return {.committed = read_topic(bootstrap, topic, Isolation::read_committed),
          .uncommitted = read_topic(bootstrap, topic, Isolation::read_uncommitted)};
}

std::vector<Fault> compare(const History& source, const History& target, const Missing& missing) {
  const RecordList wanted = wanted_records(source, missing);
  std::vector<Fault> faults;
  for (const auto& [reader, seen] :
       {std::pair("read_uncommitted", &target.uncommitted), std::pair("read_committed", &target.committed)}) {
    if (std::ranges::equal(wanted, *seen, [](const Record* a, const Record& b) { return same_content(*a, b); }))
      continue;
    for (Fault& fault : Diagnosis(wanted, aborted_records(source), *seen).faults()) {
      faults.push_back({.kind = fault.kind, .detail = fmt::format("{} ({})", fault.detail, reader)});
    }
  }
  return faults;
}

std::string describe(const std::vector<Fault>& faults) {
  constexpr std::size_t shown = 4;
  std::map<Kind, std::vector<std::string_view>> by_kind;
  for (const Fault& fault : faults) by_kind[fault.kind].push_back(fault.detail);
  std::string text;
  for (const auto& [kind, details] : by_kind) {
    text += fmt::format("{} {}, over both isolation levels\n", details.size(), kind_names.at(std::to_underlying(kind)));
    for (const std::string_view detail : details | std::views::take(shown)) text += fmt::format("  {}\n", detail);
  }
  return text;
}

Pairing::Pairing(const History& source, const History& target, const Missing& missing) {
  if (const auto faults = compare(source, target, missing); !faults.empty()) throw Failure(describe(faults));
  for (const Record* record : wanted_records(source, missing)) {
    partitions_[record->partition].source.push_back(record->offset);
  }
  for (const Record& record : target.committed) partitions_[record.partition].target.push_back(record.offset);
}

bool Pairing::same_place(int partition, std::int64_t source_offset, std::int64_t target_offset) const {
  const auto found = partitions_.find(partition);
  if (found == partitions_.end()) return true;
  const auto records_before = [](const std::vector<std::int64_t>& offsets, std::int64_t position) {
    return std::ranges::lower_bound(offsets, position) - offsets.begin();
  };
  return records_before(found->second.source, source_offset) == records_before(found->second.target, target_offset);
}

}  // namespace antipode::harness
