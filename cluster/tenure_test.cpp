#include "cluster/tenure.h"

#include <gtest/gtest.h>

#include "cluster/settlement.h"
#include "protocol/error_code.h"
#include "protocol/records.h"

namespace antipode::cluster {
namespace {

using Kind = offsets::Problem::Kind;
using protocol::ErrorCode;

constexpr std::int64_t now_ms = 1'000'000;
constexpr std::int64_t expiry_ms = 1000;
constexpr std::int64_t old_ms = now_ms - expiry_ms;
constexpr Producer ours{7, 2};
constexpr Producer successor{7, 3};
constexpr Uuid mirror{{1}};

// Source offset 100 is next, and the marker is at target offset 9.
offsets::Progress just_begun() {
  offsets::Progress progress{.checkpoint = {.target_topic = mirror, .source = {{100}}}};
  progress.begin({.marker = {9}}, ours);
  return progress;
}

class InTenure : public ::testing::Test {
 protected:
  void append(std::int64_t first, std::int64_t count, std::int64_t timestamp = now_ms, std::size_t record_size = 10) {
    protocol::BatchBuilder builder(protocol::Codec::none);
    const std::string value(record_size, 'x');
    for (std::int64_t i = 0; i < count; ++i) builder.add({.timestamp = timestamp, .value = value});
    tenure.append({.batches = {builder.finish()}, .spans = {{{{first}, count}}}, .next = {first + count}}, now_ms);
  }
  void journal() { tenure.on_journalled(tenure.coverage()); }
  // The sequences of the next batch, such as "0-4"; empty if it must wait.
  std::string send(std::size_t limit = 1000) {
    const Tenure::Step step = tenure.next(limit, now_ms);
    if (std::holds_alternative<std::monostate>(step)) return "";
    const auto& [batch, producer, sequence] = std::get<Tenure::Send>(step);
    return std::to_string(sequence) + '-' + std::to_string(sequence + batch.record_count - 1);
  }
  std::optional<Tenure::End> land(std::int64_t offset) { return tenure.on_reply(TargetOffset{offset}, now_ms); }
  std::optional<Tenure::End> refuse(ErrorCode code) { return tenure.on_reply(fail(to_error(code, "")), now_ms); }

  offsets::Progress progress = just_begun();
  Tenure tenure{progress, expiry_ms, now_ms};
};

TEST_F(InTenure, RecordsAfterAGapWaitForTheirAnchorAndDenseOnesDoNot) {
  append(100, 2);
  EXPECT_EQ(send(), "");
  journal();
  append(102, 1);
  EXPECT_FALSE(tenure.needs_checkpoint());
  append(110, 2);
  EXPECT_TRUE(tenure.needs_checkpoint());
  EXPECT_EQ(send(), "0-2");
  EXPECT_EQ(send(), "");

  const std::int64_t covered = tenure.coverage();
  append(120, 1);
  tenure.on_journalled(covered);
  EXPECT_EQ(send(), "3-4");
  EXPECT_EQ(send(), "");
}

TEST_F(InTenure, NothingJoinsOrFollowsAnOldBatchUntilAFreshOneHasLanded) {
  append(100, 1, old_ms);
  journal();
  EXPECT_EQ(send(), "0-0");
  append(101, 1);
  EXPECT_EQ(send(), "");
  ASSERT_FALSE(land(10));
  EXPECT_EQ(send(), "1-1");
  append(102, 1);
  EXPECT_EQ(send(), "");
  ASSERT_FALSE(land(11));
  EXPECT_EQ(send(), "2-2");
  append(103, 1);
  EXPECT_EQ(send(), "3-3");
}

TEST_F(InTenure, FreshBatchesInFlightAreBounded) {
  for (std::size_t batch = 0; batch <= Tenure::max_in_flight; ++batch) {
    append(100 + static_cast<std::int64_t>(batch), 1);
    journal();
    EXPECT_EQ(send().empty(), batch == Tenure::max_in_flight);
  }
}

TEST_F(InTenure, ThePositionPassesDroppedRecordsOnlyOnceAllBeforeThemHasLanded) {
  append(100, 2);
  tenure.append({.next = {150}}, now_ms);
  journal();
  EXPECT_EQ(send(), "0-1");
  EXPECT_EQ(progress.checkpoint.source.offset.value, 100);
  ASSERT_FALSE(land(10));
  EXPECT_EQ(progress.checkpoint.source.offset.value, 150);
}

TEST_F(InTenure, DoubtOrAnUnexpectedOffsetEndsItAndConfirmsNothing) {
  append(100, 2);
  journal();
  EXPECT_EQ(send(), "0-1");
  EXPECT_FALSE(refuse(ErrorCode::request_timed_out).value().problem);
  EXPECT_FALSE(land(11).value().problem);
  EXPECT_EQ(land(9).value().problem.value().kind, Kind::target_lost);
  EXPECT_EQ(progress.checkpoint.landed, 0);
}

TEST_F(InTenure, ARefusedBatchIsHalvedUntilTheRecordToBlameIsAlone) {
  append(100, 4);
  journal();
  EXPECT_EQ(send(), "0-3");
  append(104, 1);
  EXPECT_EQ(send(), "4-4");
  ASSERT_FALSE(refuse(ErrorCode::invalid_record));
  EXPECT_EQ(send(), "");
  ASSERT_FALSE(refuse(ErrorCode::out_of_order_sequence_number));
  EXPECT_EQ(send(), "0-1");
  ASSERT_FALSE(land(10));
  EXPECT_EQ(send(), "2-3");
  ASSERT_FALSE(refuse(ErrorCode::invalid_record));
  EXPECT_EQ(send(), "2-2");

  const offsets::Problem problem = refuse(ErrorCode::invalid_record).value().problem.value();
  EXPECT_EQ(problem.kind, Kind::record_refused);
  EXPECT_EQ(problem.from.value, 102);
  EXPECT_EQ(problem.to.value, 103);
}

TEST_F(InTenure, ARecordOverTheLimitParksOnlyAfterThoseBeforeItHaveLanded) {
  append(100, 2, now_ms, 600);
  append(102, 1, now_ms, 2000);
  journal();
  EXPECT_EQ(send(), "0-0");
  EXPECT_EQ(send(), "1-1");
  EXPECT_EQ(send(), "");
  ASSERT_FALSE(land(10));
  ASSERT_FALSE(land(11));
  EXPECT_EQ(std::get<Tenure::End>(tenure.next(1000, now_ms)).problem.value().from.value, 102);
}

class Settling : public ::testing::Test {
 protected:
  Settling() { progress.checkpoint.anchors.push_back({.sequence = 3, .source = {{200}}}); }

  // Of a log that starts at `start`, and has these batches and then our marker.
  Settlement settle(std::vector<protocol::BatchHeader> log, std::int64_t marker, std::int64_t start = 0) {
    Settlement settlement(progress, opening, mirror);
    settlement.see_bounds({start}, {marker});
    settlement.expect_marker(successor);
    log.push_back({.base_offset = marker, .control = true, .producer = successor});
    for (const protocol::BatchHeader& header : log) settlement.see(header);
    return settlement;
  }
  // The cleaner has left one record in it.
  static protocol::BatchHeader batch(std::int64_t offset, std::int32_t sequence, std::int32_t count,
                                     Producer producer = ours) {
    return {.base_offset = offset,
            .last_offset_delta = count - 1,
            .producer = producer,
            .base_sequence = sequence,
            .record_count = 1};
  }
  std::int64_t resumes_at(const Settlement& settlement) {
    if (!settlement.sealed() || settlement.problem()) return -1;
    settlement.apply(progress, now_ms);
    return progress.checkpoint.source.offset.value;
  }
  void cut() {
    opening.cutting = [](const offsets::Progress&, std::optional<TargetOffset>) { return offsets::Entries{}; };
  }

  Opening opening;

  offsets::Progress progress = just_begun();
};

TEST_F(Settling, GoesBySequencesAndAnchorsAndStepsOverOtherMarkers) {
  const protocol::BatchHeader repeated_marker{.base_offset = 12, .control = true, .producer = ours};
  EXPECT_EQ(resumes_at(settle({batch(10, 0, 2), repeated_marker, batch(13, 2, 3)}, 16)), 202);
  EXPECT_EQ(progress.translate(SourceOffset{102}).offset.value, 13);
  EXPECT_EQ(progress.translate(SourceOffset{103}).offset.value, 14);
  EXPECT_EQ(progress.translate(SourceOffset{202}).offset.value, 17);
  EXPECT_EQ(progress.checkpoint.producer, successor);
}

TEST_F(Settling, InfersRemovedBatchesFromALaterOne) { EXPECT_EQ(resumes_at(settle({batch(14, 4, 1)}, 15, 12)), 202); }

TEST_F(Settling, CannotTellWhatARemovedLastBatchWas) {
  EXPECT_EQ(settle({batch(10, 0, 2)}, 15).problem().value().kind, Kind::tail_gone);
  EXPECT_EQ(settle({}, 15, 15).problem().value().kind, Kind::tail_gone);
}

TEST_F(Settling, NoticesALogThatIsShorterRewrittenOrMissingSequences) {
  EXPECT_EQ(settle({}, 8).problem().value().kind, Kind::target_lost);
  EXPECT_EQ(settle({batch(8, 0, 5)}, 13).problem().value().kind, Kind::target_lost);
  EXPECT_EQ(settle({batch(10, 2, 2)}, 12).problem().value().kind, Kind::target_lost);
}

TEST_F(Settling, TellsAStrangerFromAnEarlierTenuresRepeat) {
  EXPECT_EQ(settle({batch(10, 0, 2, {8, 0})}, 12).problem().value().kind, Kind::foreign_data);
  const Settlement settlement = settle({batch(10, 50, 2, {ours.id, 1})}, 12);
  EXPECT_EQ(settlement.repeated(), 2);
  EXPECT_EQ(resumes_at(settlement), 100);
}

TEST_F(Settling, AtACutNotesTheFirstStrangerAndConfirmsWhatLandedBehindIt) {
  cut();
  const Settlement settlement = settle({batch(10, 0, 2), batch(12, 0, 2, {99, 0}), batch(14, 2, 2)}, 16);
  EXPECT_EQ(settlement.first_stranger(), TargetOffset{12});
  EXPECT_EQ(resumes_at(settlement), 201);
}

TEST_F(Settling, TakesNoPlainProducersBatchForOursAfterAReversal) {
  progress.checkpoint.producer = {};
  EXPECT_EQ(settle({batch(10, -1, 1, {})}, 11).problem()->kind, offsets::Problem::Kind::foreign_data);
}

TEST_F(Settling, IsVoidOnceAnotherWorkerHasJournalledProgress) {
  const Settlement settlement = settle({}, 10);
  EXPECT_TRUE(settlement.based_on(progress));
  progress.land(1, {10});
  EXPECT_FALSE(settlement.based_on(progress));
}

}  // namespace
}  // namespace antipode::cluster
