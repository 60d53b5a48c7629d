#include "cluster/local_tenure.h"

#include <gtest/gtest.h>

#include "protocol/records.h"

namespace antipode::cluster {
namespace {

using offsets::Problem;
using offsets::SourcePosition;

constexpr std::size_t roomy = 1 << 20;
constexpr Uuid topic{};

// One dense batch of records that lie at these offsets on the source.
protocol::Committed at_offsets(const std::vector<std::int64_t>& offsets, std::int64_t next, std::int32_t epoch = 0) {
  protocol::Committed records{.next = {next}, .last_epoch = epoch};
  protocol::BatchBuilder builder(protocol::Codec::none);
  for (const std::int64_t offset : offsets) {
    builder.add({.timestamp = 1, .value = "value"});
    records.spans.push_back({.span = {.first = {offset}, .count = 1}, .leader_epoch = epoch});
  }
  records.batches.push_back(builder.finish());
  return records;
}

std::vector<std::int64_t> offsets_in(const protocol::AppendMirrorRequest& request) {
  std::vector<std::int64_t> offsets;
  for (const auto& batch : request.batches) {
    const protocol::BatchHeader header{.base_offset = batch.base_offset,
                                       .last_offset_delta = batch.last_offset_delta,
                                       .record_count = batch.record_count};
    const std::string_view payload = batch.payload.body.view();
    const std::string bytes = std::string(std::string_view(encode_header(header, payload))).append(payload);
    EXPECT_TRUE(for_each_record(protocol::LogReader(bytes).next().value(),
                                [&](const protocol::Record& record) { offsets.push_back(record.offset); }));
  }
  return offsets;
}

TEST(LocalTenure, PassesADenseBatchOnWithoutCopyingIt) {
  offsets::Progress progress;
  const auto records = at_offsets({4, 5, 6}, 8);
  const auto step = LocalTenure(progress, {}, topic, {0}, 0).append(records, roomy);
  EXPECT_EQ(step.request.batches.at(0).payload.body.view().data(), records.batches[0].payload.view().data());
  EXPECT_EQ(step.request.to_offset, 8);
}

TEST(LocalTenure, KeepsHolesWithinOneBatchUnlessItsOffsetsCannotSpanThem) {
  offsets::Progress progress;
  const std::vector<std::int64_t> offsets{2, 900, 5'000'000'000, 5'000'000'007};
  const auto step = LocalTenure(progress, {}, topic, {0}, 0).append(at_offsets(offsets, offsets.back() + 1), roomy);
  EXPECT_EQ(offsets_in(step.request), offsets);
  EXPECT_EQ(step.request.batches.size(), 2);
}

TEST(LocalTenure, MapsEveryOffsetToItselfInOneRun) {
  offsets::Progress progress;
  LocalTenure tenure(progress, {}, topic, {0}, 0);
  for (std::int64_t first = 0; first < 1000; first += 10)
    tenure.confirm({tenure.append(at_offsets({first + 1, first + 5}, first + 10), roomy).request.to_offset}, 0);
  for (std::int64_t offset = 0; offset <= 1000; ++offset)
    EXPECT_EQ(progress.translate(SourceOffset{offset}), (offsets::Translation<TargetOffset>{{offset}, true}));
  EXPECT_EQ(offsets::unpack(progress.map.packed_tail()), (std::vector{offsets::Run{.count = 1000}}));
}

TEST(LocalTenure, ResumesAtTheLogsEndUnderTheLeaderEpochOfThatOffset) {
  offsets::Progress progress;
  LocalTenure tenure(progress, {}, topic, {0}, 0);
  EXPECT_TRUE(tenure.append(at_offsets({0, 1}, 2, 3), roomy).needs_checkpoint);
  EXPECT_FALSE(tenure.append(at_offsets({2}, 4, 3), roomy).needs_checkpoint);
  EXPECT_TRUE(tenure.append(at_offsets({4}, 5, 7), roomy).needs_checkpoint);
  for (const SourcePosition expected : {SourcePosition{{4}, 3}, SourcePosition{{5}, 7}}) {
    offsets::Progress journalled = progress;
    const LocalTenure next(journalled, {}, topic, {expected.offset.value}, 0);
    EXPECT_EQ(journalled.checkpoint.source, expected);
  }
}

TEST(LocalTenure, TellsAStartThatIsYetToBeCoveredFromALoss) {
  offsets::Progress progress;
  LocalTenure tenure(progress, {.start = {50}}, topic, {0}, 0);
  const protocol::MirrorResponse empty_log{.reserved = true};
  EXPECT_FALSE(LocalTenure::obstacle(progress, {}, topic, empty_log));
  tenure.confirm({tenure.append(at_offsets({50}, 51), roomy).request.to_offset}, 0);
  EXPECT_EQ(LocalTenure::obstacle(progress, {}, topic, empty_log).value_or(Problem{}).kind, Problem::Kind::target_lost);
}

TEST(LocalTenure, ShiftsWhatFollowsATruncationOfTheSource) {
  offsets::Progress progress;
  LocalTenure(progress, {}, topic, {0}, 0).confirm({10}, 0);
  const Opening accepted{.overcome = Problem{.kind = Problem::Kind::source_truncated, .from = {6}},
                         .remedy = offsets::Remedy::accept};
  LocalTenure tenure(progress, accepted, topic, {10}, 0);
  EXPECT_EQ(offsets_in(tenure.append(at_offsets({6, 8}, 9), roomy).request), (std::vector<std::int64_t>{10, 12}));
  tenure.confirm({13}, 0);
  EXPECT_EQ(progress.translate(SourceOffset{5}).offset, TargetOffset{5});
  EXPECT_EQ(progress.translate(SourceOffset{8}).offset, TargetOffset{12});
}

}  // namespace
}  // namespace antipode::cluster
