#include <gmock/gmock.h>

#include <algorithm>

#include "protocol/records.h"
#include "protocol/reshape.h"
#include "protocol/testing/allocations.h"
#include "protocol/testing/choices.h"
#include "protocol/testing/logs.h"

namespace antipode::protocol {
namespace {

Batch built(Codec codec, const Records& records) {
  BatchBuilder builder(codec);
  for (const OwnedRecord& each : records) {
    builder.add({.timestamp = each.timestamp, .key = each.key, .value = each.value, .headers = each.headers});
  }
  return builder.finish();
}

// As it passes through from a source whose cleaner has replaced the base timestamp.
Batch pick_batch(int min_records) {
  Records records;
  for (int left = pick(min_records, 5); left > 0; --left) records.push_back(pick_record(std::ssize(records)));
  const BatchHeader header{.codec = all_codecs.at(one_in(2) ? 0 : pick(0, 4)),
                           .delete_horizon = true,
                           .last_offset_delta = static_cast<std::int32_t>(records.size() - 1),
                           .base_timestamp = pick_int64(),
                           .max_timestamp = std::ranges::max(records, {}, &OwnedRecord::timestamp).timestamp};
  return keep_committed(Slice(v2_entry(header, records)), {0}, {}).batches.at(0);
}

Records records_of(const Batch& batch) { return produced(std::span(&batch, 1)); }

std::size_t joined_size(std::span<const Batch> batches) { return built(Codec::none, produced(batches)).payload.size(); }

TEST(BatchBuilder, KeepsEveryFieldAndStartsAfreshAfterFinishing) {
  for_all_choices([] {
    BatchBuilder builder(all_codecs.at(pick(0, 4)));
    builder.add({.timestamp = pick_int64(), .value = "earlier"});
    builder.finish();
    const Records records{pick_record(7), pick_record(3)};
    for (const auto& [offset, timestamp, key, value, headers] : records) {
      builder.add({.offset = offset, .timestamp = timestamp, .key = key, .value = value, .headers = headers});
    }
    EXPECT_EQ(records_of(builder.finish()), renumbered(records));
  });
}

TEST(Merge, JoinsAsManyLeadingBatchesAsFit) {
  for_all_choices([] {
    std::vector<Batch> batches(pick(1, 6));
    std::ranges::generate(batches, [] { return pick_batch(1); });
    const std::span<const Batch> all(batches);
    const std::size_t max_bytes = joined_size(all.first(pick(1, static_cast<int>(all.size())))) + pick(0, 2) - 1;
    std::size_t fitting = 1;
    while (fitting < all.size() && joined_size(all.first(fitting + 1)) <= max_bytes) ++fitting;
    const auto taken = all.first(fitting);
    const auto compressed = std::ranges::find_if(taken, [](const Batch& batch) { return batch.codec != Codec::none; });

    const Merged merged = merge(batches, max_bytes).value();
    EXPECT_EQ(merged.taken, fitting);
    EXPECT_EQ(records_of(merged.batch), produced(taken));
    EXPECT_EQ(merged.batch.codec, compressed == taken.end() ? Codec::none : compressed->codec);
    EXPECT_EQ(merged.batch.payload.view().data() == batches[0].payload.view().data(), fitting == 1);
  });
}

TEST(Merge, EndsAtAnUnreadableBatchAndFailsOnlyIfThatIsFirst) {
  const Batch good = built(Codec::none, plain_records(0, 2));
  Batch short_of_a_record = built(Codec::gzip, {{.timestamp = 9999}});
  short_of_a_record.record_count = 2;
  const Batch corrupt{.codec = Codec::lz4, .record_count = 1, .payload = Slice("not lz4")};

  for (const Batch& bad : {short_of_a_record, corrupt}) {
    const Merged merged = merge(std::array{good, good, bad, good}, 1000).value();
    EXPECT_EQ(merged.taken, 2U);
    EXPECT_EQ(merged.batch.codec, Codec::none);
    EXPECT_EQ(records_of(merged.batch), plain_records(0, 4));
    EXPECT_THAT(merge(std::array{bad, good}, 1000).error().what, ::testing::HasSubstr("unreadable"));
  }
}

TEST(Merge, StaysWithinTheRecordLimitAndAllocatesNothingPerBatch) {
  const std::vector batches(max_reencoded_records + 1, built(Codec::lz4, plain_records(0, 1)));
  take_allocations();
  const Merged merged = merge(batches, 1 << 20).value();
  EXPECT_LT(take_allocations().count, 30U);
  EXPECT_EQ(merged.batch.record_count, max_reencoded_records);
}

TEST(Merge, RefusesOrRenumbersMutatedRecords) {
  for_all_choices([] {
    Batch changed = pick_batch(1);
    changed.payload = Slice(mutated(std::string(changed.payload.view())));
    const Result<Merged> merged = merge(std::array{changed, changed}, 1 << 20);
    EXPECT_TRUE(merged ? merged->batch.record_count == 2 * changed.record_count
                       : merged.error().what.contains("unreadable"));
  });
}

TEST(Split, HalvesByCountAndKeepsTheCodec) {
  for_all_choices([] {
    const Batch batch = pick_batch(2);
    const auto [first, second] = split(batch).value();
    EXPECT_EQ(first.record_count, batch.record_count / 2);
    EXPECT_EQ(produced(std::array{first, second}), records_of(batch));
    EXPECT_EQ(first.codec, batch.codec);
    EXPECT_EQ(second.codec, batch.codec);
  });
}

TEST(Split, RefusesOneRecordAndUnreadableBatches) {
  EXPECT_FALSE(split(built(Codec::none, plain_records(0, 1))));
  EXPECT_FALSE(split({.record_count = 2, .payload = Slice("no records")}));
}

}  // namespace
}  // namespace antipode::protocol
