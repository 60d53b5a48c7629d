#include "protocol/selection.h"

#include <gmock/gmock.h>

#include "protocol/testing/choices.h"
#include "protocol/testing/logs.h"

namespace antipode::protocol {
namespace {

using testing::ElementsAre;

Committed committed(const std::string& log) { return keep_committed(Slice(log), {}, {}); }

std::vector<std::int64_t> offsets_in(const Committed& records) {
  std::vector<std::int64_t> offsets;
  EXPECT_TRUE(for_each_record(records, [&](const Record& record) { offsets.push_back(record.offset); }));
  return offsets;
}

std::string encoded(const std::vector<std::pair<std::string, std::optional<std::string>>>& headers) {
  std::string bytes;
  append_varint(bytes, std::ssize(headers));
  for (const auto& [name, value] : headers) {
    append_varint(bytes, std::ssize(name));
    bytes += name;
    append_varint(bytes, value ? std::ssize(*value) : -1);
    bytes += value.value_or("");
  }
  return bytes;
}

TEST(Selection, VisitsRecordsAtTheirSourceOffsetsAcrossGaps) {
  const std::string log =
      v2_entry(Codec::lz4, plain_records(0, 2)) + marker_entry(2, 7, true) + v2_entry(Codec::none, plain_records(5, 2));
  EXPECT_THAT(offsets_in(committed(log)), ElementsAre(0, 1, 5, 6));
}

TEST(Selection, KeepsExactlyTheWantedRecordsAndStillPassesTheRest) {
  for_all_choices([] {
    std::string log;
    Records wanted;
    std::vector<std::int64_t> offsets;
    std::int64_t end = 0;
    for (int batches = pick(1, 5); batches > 0; --batches) {
      Records batch;
      end += pick(0, 2);
      for (int count = pick(1, 6); count > 0; --count) {
        batch.push_back(pick_record(end++));
        if (one_in(2)) continue;
        wanted.push_back(batch.back());
        offsets.push_back(end - 1);
      }
      log += v2_entry(all_codecs.at(pick(0, all_codecs.size() - 1)), batch);
    }

    const auto kept =
        select(committed(log), [&](const Record& record) { return std::ranges::contains(offsets, record.offset); });
    ASSERT_TRUE(kept);
    EXPECT_EQ(produced(kept->batches), renumbered(wanted));
    EXPECT_EQ(offsets_in(*kept), offsets);
    EXPECT_EQ(kept->next.value, end);
  });
}

TEST(Selection, ABatchThatLosesNothingIsNotEncodedAgain) {
  const Committed all =
      committed(v2_entry(Codec::zstd, plain_records(0, 3)) + v2_entry(Codec::zstd, plain_records(3, 3)));
  const auto kept = select(all, [](const Record& record) { return record.offset != 4; });
  ASSERT_TRUE(kept);
  EXPECT_EQ(static_cast<const void*>(kept->batches.at(0).payload.view().data()),
            all.batches.at(0).payload.view().data());
  EXPECT_EQ(kept->batches.at(1).codec, Codec::zstd);
}

TEST(Selection, AnUnreadableBatchIsAnErrorThatNamesItsOffset) {
  Committed records =
      committed(v2_entry(Codec::gzip, plain_records(0, 3)) + v2_entry(Codec::gzip, plain_records(7, 3)));
  records.batches.at(1).payload = Slice("not gzip");
  const auto kept = select(records, [](const Record&) { return true; });
  ASSERT_FALSE(kept);
  EXPECT_THAT(kept.error().what, testing::HasSubstr("offset 7"));
}

TEST(Selection, TheLastHeaderOfANameDecidesAndNullIsNoValue) {
  const std::string headers = encoded({{"a", "1"}, {"b", "2"}, {"a", "3"}, {"b", std::nullopt}, {"c", ""}});
  const Record record{.headers = headers};
  EXPECT_EQ(last_header(record, "a"), "3");
  EXPECT_EQ(last_header(record, "b"), std::nullopt);
  EXPECT_EQ(last_header(record, "c"), "");
  EXPECT_EQ(last_header(record, "A"), std::nullopt);
  EXPECT_EQ(last_header({}, "a"), std::nullopt);
}

TEST(Selection, HeadersThatAreCutShortGiveNoValue) {
  const std::string headers = encoded({{"a", "1"}, {"a", "22"}});
  for (std::size_t size = 0; size < headers.size(); ++size)
    EXPECT_EQ(last_header({.headers = std::string_view(headers).substr(0, size)}, "a"), std::nullopt) << size;
}

}  // namespace
}  // namespace antipode::protocol
