#include <gmock/gmock.h>

#include <algorithm>
#include <functional>
#include <limits>
#include <map>
#include <set>

#include "protocol/entry_layout.h"
#include "protocol/reshape.h"
#include "protocol/testing/allocations.h"
#include "protocol/testing/choices.h"
#include "protocol/testing/logs.h"

namespace antipode::protocol {
namespace {

using ::testing::HasSubstr;

// A random log, and the plain facts about it.
struct ModelLog {
  struct Data {
    OwnedRecord record;  // As a consumer sees it.
    std::int32_t epoch = -1;
    Codec codec = Codec::none;
    std::optional<std::int64_t> intact_batch;  // Its batch's base offset, if that can pass through.
  };

  std::string bytes;
  std::int64_t end = pick(0, 3);
  std::int32_t epoch = -1;
  std::set<std::int64_t> present;
  std::map<std::int64_t, Data> committed;
  std::vector<AbortedTransaction> aborted;
  std::map<std::int64_t, bool> open;  // Whether each producer's open transaction is going to commit.
  bool compacted = one_in(2);

  ModelLog() {
    for (int left = one_in(2) ? pick(1, 3) : 0; left > 0; --left) add_legacy();
    epoch = 0;
    for (int left = pick(1, 10); left > 0; --left) {
      if (compacted && one_in(6)) end += pick(1, 2);
      if (one_in(5)) ++epoch;
      const std::int64_t producer = pick(0, 1);
      open.contains(producer) && one_in(2) ? add_marker(producer) : add_batch(producer);
    }
  }

  Records pick_records() {
    Records records;
    for (int left = pick(1, 4); left > 0; --left, ++end) {
      if (compacted && one_in(5)) continue;
      records.push_back(pick_record(end));
      present.insert(end);
    }
    return records;
  }

  void add_legacy() {
    const int magic = pick(0, 1);
    const Codec codec = all_codecs.at(pick(0, 3));
    const auto append_time = magic == 1 && one_in(3) ? std::optional(pick_int64()) : std::nullopt;
    const Records records = pick_records();
    if (records.empty()) return;
    bytes += legacy_entries(magic, codec, records, append_time);
    for (OwnedRecord record : records) {
      record.headers.clear();
      record.timestamp = magic == 0 ? -1 : append_time.value_or(record.timestamp);
      committed[record.offset] = {.record = record, .codec = codec};
    }
  }

  void add_batch(std::int64_t producer) {
    BatchHeader header{.base_offset = end,
                       .leader_epoch = epoch,
                       .codec = all_codecs.at(pick(0, 4)),
                       .log_append_time = one_in(5),
                       .transactional = !one_in(3),
                       .delete_horizon = one_in(4),
                       .producer = {.id = producer, .epoch = 0}};
    const Records records = pick_records();
    header.last_offset_delta = static_cast<std::int32_t>(end - header.base_offset - 1);
    if (!records.empty()) {
      header.base_timestamp = header.delete_horizon ? pick_int64() : records.front().timestamp;
      header.max_timestamp =
          header.log_append_time ? pick_int64() : std::ranges::max(records, {}, &OwnedRecord::timestamp).timestamp;
    }
    bytes += v2_entry(header, records);

    if (header.transactional && open.try_emplace(producer, one_in(2)).second && !open[producer]) {
      const auto anywhere = aborted.begin() + pick(0, static_cast<int>(aborted.size()));
      aborted.insert(anywhere, {.producer_id = producer, .first_offset = {header.base_offset}});
    }
    if (header.transactional && !open[producer]) return;
    const bool intact = !header.log_append_time && std::ssize(records) == end - header.base_offset;
    for (OwnedRecord record : records) {
      if (header.log_append_time) record.timestamp = header.max_timestamp;
      committed[record.offset] = {.record = record,
                                  .epoch = epoch,
                                  .codec = header.codec,
                                  .intact_batch = intact ? std::optional(header.base_offset) : std::nullopt};
    }
  }

  void add_marker(std::int64_t producer) {
    bytes += marker_entry(end, producer, open.extract(producer).mapped(), epoch);
    present.insert(end++);
  }

  [[nodiscard]] std::optional<SourceOffset> first_hole(std::int64_t from) const {
    while (present.contains(from)) ++from;
    return from < end ? std::optional(SourceOffset{from}) : std::nullopt;
  }
};

bool lies_within(const Slice& part, const Slice& whole) {
  return std::less_equal{}(whole.view().begin(), part.view().begin()) &&
         std::less_equal{}(part.view().end(), whole.view().end());
}

Committed keep_all(std::string bytes, std::int64_t from = 0) {
  return keep_committed(Slice(std::move(bytes)), {from}, {});
}

std::string plain_entry(std::int64_t first, int count) { return v2_entry(Codec::none, plain_records(first, count)); }

std::string flipped(std::string bytes, std::size_t at) {
  bytes[at] = static_cast<char>(bytes[at] ^ 0x10);
  return bytes;
}

TEST(KeepCommitted, AgreesWithANaiveModel) {
  const auto property = [] {
    const ModelLog log;
    const std::int64_t from = one_in(2) ? 0 : pick(0, static_cast<int>(log.end) - 1);
    const std::string cut_off = plain_entry(log.end, 1).substr(0, pick(0, 70));
    const Slice fetched(log.bytes + cut_off);
    const Committed kept = keep_committed(fetched, {from}, log.aborted);

    ASSERT_FALSE(kept.damage) << kept.damage->error.what;
    EXPECT_EQ(kept.next.value, log.end);
    EXPECT_EQ(kept.last_epoch, log.epoch);
    EXPECT_EQ(kept.first_hole, log.first_hole(from));

    Records records;
    std::vector<EpochSpan> spans;
    for (const auto& [offset, data] : log.committed) {
      if (offset < from) continue;
      records.push_back(data.record);
      const bool joins = !spans.empty() && spans.back().span.end().value == offset;
      if (!joins || spans.back().leader_epoch != data.epoch) spans.push_back({{.first = {offset}}, data.epoch});
      ++spans.back().span.count;
    }
    ASSERT_EQ(produced(kept.batches), renumbered(records));
    EXPECT_EQ(kept.spans, spans);

    auto data = log.committed.lower_bound(from);
    for (const Batch& batch : kept.batches) {
      for (int index = 0; index < batch.record_count; ++index, ++data) {
        EXPECT_EQ(batch.codec, data->second.codec);
        EXPECT_EQ(lies_within(batch.payload, fetched), data->second.intact_batch >= from);
      }
    }
  };
  for_all_choices([&] {
    for (int round = 0; round < 5; ++round) property();
  });
}

TEST(KeepCommitted, KeepsItsBooksWhateverTheBytes) {
  for_all_choices([] {
    const ModelLog log;
    const Committed kept = keep_committed(Slice(mutated(log.bytes)), {0}, log.aborted);
    std::int64_t spanned = 0;
    SourceOffset end;
    for (const EpochSpan& each : kept.spans) {
      EXPECT_GE(each.span.first, end);
      end = each.span.end();
      spanned += each.span.count;
    }
    EXPECT_LE(end, kept.next);
    EXPECT_EQ(spanned, std::ssize(produced(kept.batches)));
    EXPECT_TRUE(!kept.damage || kept.damage->end > kept.next);
  });
}

TEST(KeepCommitted, NeitherAllocatesForNorUnpacksABatchThatPassesThrough) {
  std::string bytes;
  for (std::int64_t offset = 0; offset < 10'000; ++offset) {
    const BatchHeader header{.base_offset = offset, .codec = Codec::zstd, .record_count = 1};
    bytes.append(std::string_view(encode_header(header, "not zstd"))) += "not zstd";
  }
  const Slice fetched(bytes);
  take_allocations();
  const Committed kept = keep_committed(fetched, {0}, {});
  EXPECT_LT(take_allocations().count, 20U);
  EXPECT_EQ(kept.batches.size(), 10'000U);
}

TEST(KeepCommitted, FindsNothingWrongWithASetThatHasNoWholeEntry) {
  const std::string entry = plain_entry(5, 1);
  for (std::size_t size = 0; size < entry.size(); ++size) {
    const Committed kept = keep_all(entry.substr(0, size), 5);
    EXPECT_FALSE(kept.damage);
    EXPECT_EQ(kept.next.value, 5);
    EXPECT_EQ(kept.last_epoch, -1);
  }
}

TEST(KeepCommitted, ReportsANonsensicalLengthAsDamage) {
  for (const std::int32_t length : {std::numeric_limits<std::int32_t>::min(), -1, 0, 13, 48}) {
    std::string entry = plain_entry(0, 3);
    store_big_endian(&entry[layout::length.position], length);
    const Committed kept = keep_all(entry);
    ASSERT_TRUE(kept.damage) << length;
    EXPECT_THAT(kept.damage->error.what, HasSubstr("impossible length"));
    EXPECT_EQ(kept.damage->end.value, 1);
  }
}

TEST(KeepCommitted, StopsAtABadCrcAndSaysWhereTheEntryEnds) {
  const std::string legacy = legacy_entries(1, Codec::gzip, plain_records(2, 3));
  for (const std::string& entry : {plain_entry(2, 3), legacy}) {
    for (const std::string& following : {plain_entry(5, 1), std::string()}) {
      const Committed kept = keep_all(plain_entry(0, 2).append(flipped(entry, entry.size() - 2)).append(following));
      ASSERT_TRUE(kept.damage);
      EXPECT_THAT(kept.damage->error.what, HasSubstr("CRC"));
      EXPECT_EQ(produced(kept.batches), plain_records(0, 2));
      EXPECT_EQ(kept.next.value, 2);
      EXPECT_EQ(kept.damage->end.value, 5);
    }
  }
}

TEST(KeepCommitted, DoesNotBelieveADamagedEnd) {
  const std::string entry = flipped(plain_entry(0, 3), layout::last_offset_delta.position);
  EXPECT_EQ(keep_all(entry).damage.value().end.value, 1);
  EXPECT_EQ(keep_all(entry + plain_entry(3, 1)).damage.value().end.value, 1);
}

TEST(KeepCommitted, ReportsOffsetsThatGoBackwardsOrOverflowAsDamage) {
  constexpr std::int64_t greatest = std::numeric_limits<std::int64_t>::max();
  for (const std::string& entry :
       {plain_entry(2, 3), legacy_entries(0, Codec::gzip, plain_records(2, 3)),
        legacy_entries(1, Codec::gzip, plain_records(2, 3)), plain_entry(-5, 1),
        v2_entry({.base_offset = greatest - 1, .last_offset_delta = 1}, {}),
        v2_entry({.base_offset = 3, .last_offset_delta = 9}, {{.offset = 5}, {.offset = 4}}),
        v2_entry({.base_offset = 3, .last_offset_delta = 9}, {{.offset = 5}, {.offset = 13}}),
        v2_entry({.base_offset = 3}, plain_records(3, 2))}) {
    const Committed kept = keep_all(legacy_entries(1, Codec::none, plain_records(0, 3)) + entry);
    EXPECT_TRUE(kept.damage);
    EXPECT_EQ(produced(kept.batches), plain_records(0, 3));
    EXPECT_EQ(kept.next.value, 3);
    EXPECT_EQ(kept.first_hole, std::nullopt);
  }
}

TEST(KeepCommitted, TrimsByPositionWhenAProducerLeftItsDeltasAtZero) {
  const Records records{{.value = "a"}, {.value = "b"}, {.value = "c"}};
  const Committed kept = keep_all(v2_entry({.last_offset_delta = 2}, records), 1);
  EXPECT_EQ(produced(kept.batches), renumbered({records[1], records[2]}));
}

TEST(KeepCommitted, MergesLegacyMessagesUpToTheRecordLimit) {
  const Committed kept = keep_all(legacy_entries(0, Codec::none, plain_records(0, max_reencoded_records + 5, "")));
  ASSERT_EQ(kept.batches.size(), 2U);
  EXPECT_EQ(kept.batches[0].record_count, max_reencoded_records);
  EXPECT_EQ(kept.batches[1].record_count, 5);
}

TEST(KeepCommitted, CutsReencodedBatchesAndStopsAfterSeveralMegabytes) {
  const Committed kept = keep_all(legacy_entries(1, Codec::none, plain_records(0, 100, std::string(100'000, 'x'))));
  EXPECT_FALSE(kept.damage);
  EXPECT_GT(kept.next.value, 20);
  EXPECT_LT(kept.next.value, 80);
  EXPECT_EQ(std::ssize(produced(kept.batches)), kept.next.value);
  for (const Batch& batch : kept.batches) EXPECT_LE(batch.size(), 1'000'000U);
}

TEST(KeepCommitted, StopsEarlyOnDataThatCompressesVeryWell) {
  std::string entry = v2_entry({.codec = Codec::zstd, .log_append_time = true}, {{.value = std::string(8 << 20, 'x')}});
  std::string bytes;
  for (std::int64_t offset = 0; offset < 100; ++offset) {
    store_big_endian(entry.data(), offset);
    bytes += entry;
  }
  const Committed kept = keep_all(bytes);
  EXPECT_FALSE(kept.damage);
  EXPECT_GT(kept.next.value, 0);
  EXPECT_LT(kept.next.value, 12);
}

}  // namespace
}  // namespace antipode::protocol
