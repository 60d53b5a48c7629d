#include "cluster/librdkafka_shipment.h"

#include <gmock/gmock.h>

#include "cluster/open_transactions.h"
#include "cluster/settlement.h"
#include "offsets/flow_state.h"

namespace antipode::cluster {
namespace {

using Kind = offsets::Problem::Kind;
using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

constexpr PartitionId id{{{2}}, 0};
constexpr Uuid mirror{{1}};

// Source offset 100 is next, and so is target offset 10.
offsets::Progress just_begun(Producer writer = transactional_writer) {
  offsets::Progress progress{.checkpoint = {.target_topic = mirror, .source = {{100}}}};
  progress.begin({.generation = 1, .marker = {9}}, writer);
  return progress;
}

class InShipment : public testing::Test {
 protected:
  // Source offsets 100-103 and 110-113, and then markers up to 120. Gives how many may be sent.
  std::int64_t pack(SourceSpan doubt = {}) {
    shipment = Shipment(progress.checkpoint, doubt);
    Parcel parcel;
    shipment.pack({{.spans = {{{{100}, 4}}, {{{110}, 4}}}, .next = {120}}}, parcel);
    return std::min<std::int64_t>(parcel.most_records, 8);
  }

  offsets::Progress committed() {
    offsets::Entries entries;
    shipment.save(id, progress, 0, entries);
    offsets::FlowState state;
    for (const auto& [key, value] : entries) EXPECT_TRUE(state.apply(key, value));
    return state.progress.at(id);
  }

  offsets::Progress progress = just_begun();
  Shipment shipment{progress.checkpoint, {}};
};

TEST_F(InShipment, TheCheckpointMapsWhatWasAcknowledgedAndPassesTheSourcesMarkers) {
  pack();
  shipment.on_receipt({.sent = 8, .landings = {{{11}, 6}, {{20}, 2}}});
  EXPECT_THAT(shipment.gaps(), ElementsAre(Shipment::Gap({10}, {11}), Shipment::Gap({17}, {20})));
  const offsets::Progress after = committed();
  EXPECT_EQ(after.checkpoint.source.offset.value, 120);
  for (const auto& [source, target] : {std::pair(100, 11), {104, 15}, {111, 16}, {112, 20}, {120, 22}})
    EXPECT_EQ(after.translate(SourceOffset{source}).offset.value, target) << source;
}

TEST_F(InShipment, RecordsThatWereLeftOutAreNotPassed) {
  pack();
  shipment.on_receipt({.sent = 5, .landings = {{{10}, 5}}, .refusal = {{.first = 5, .end = 6}}});
  EXPECT_FALSE(shipment.complete());
  EXPECT_EQ(committed().checkpoint.source.offset.value, 111);
  EXPECT_EQ(shipment.problem().value().from.value, 111);
  EXPECT_FALSE(shipment.refused_first());
}

TEST_F(InShipment, ARefusedBatchIsHalvedUntilOneRecordIsAlone) {
  pack();
  shipment.on_receipt({.sent = 8, .refusal = {{.first = 2, .end = 8, .by_broker = true}}});
  EXPECT_FALSE(shipment.problem());
  EXPECT_EQ(shipment.doubt(), (SourceSpan{{102}, 12}));
  EXPECT_EQ(pack({{102}, 12}), 2);
  EXPECT_EQ(pack({{100}, 14}), 4);
  EXPECT_EQ(pack({{100}, 1}), 1);
  shipment.on_receipt({.sent = 1, .refusal = {{.first = 0, .end = 1, .by_broker = true}}});
  EXPECT_TRUE(shipment.refused_first());
}

TEST_F(InShipment, DoubtEndsOnceItsRecordsHaveLanded) {
  pack({{100}, 1});
  shipment.on_receipt({.sent = 1, .landings = {{{10}, 1}}});
  EXPECT_EQ(shipment.doubt().count, 0);
}

TEST_F(InShipment, AnAcknowledgementBelowTheCheckpointIsALoss) {
  pack();
  shipment.on_receipt({.sent = 8, .landings = {{{4}, 8}}});
  EXPECT_FALSE(shipment.may_commit());
  EXPECT_EQ(shipment.problem().value().target_offset.value, 4);
}

enum class Ending : std::uint8_t { none, commit, abort };

// Of a log that has one transactional record at offset 10.
Settlement settle_after(const offsets::Progress& progress, Ending ending, Opening opening = {}) {
  Settlement settlement(progress, std::move(opening), mirror);
  settlement.see_bounds({0}, {12});
  settlement.see({.base_offset = 10, .transactional = true, .producer = {5, 0}, .record_count = 1});
  if (ending != Ending::none)
    settlement.see({.base_offset = 11, .control = true, .producer = {5, 1}}, ending == Ending::abort);
  if (!settlement.problem()) settlement.seal();
  return settlement;
}

TEST(SettlingAfterAPool, PassesOverAnAbortedTransactionAndOutranksIt) {
  offsets::Progress progress = just_begun();
  const Settlement settlement = settle_after(progress, Ending::abort);
  ASSERT_FALSE(settlement.problem());
  settlement.apply(progress, 0);
  EXPECT_EQ(progress.tenure.generation, 2);
  EXPECT_EQ(progress.translate(SourceOffset{100}), (offsets::Translation<TargetOffset>{{12}, true}));
}

TEST(SettlingAfterAPool, TakesACommittedOrOpenTransactionForAStrangers) {
  const Opening cut{.cutting = [](const auto&... /*settled*/) { return offsets::Entries{}; }};
  for (const Ending ending : {Ending::commit, Ending::none}) {
    EXPECT_EQ(settle_after(just_begun(), ending).problem().value().kind, Kind::foreign_data);
    EXPECT_EQ(settle_after(just_begun(), ending, cut).first_stranger(), TargetOffset{10});
  }
}

TEST(SettlingAfterAPool, CountsWhatAWriterWithoutTransactionsMayHaveLeftUnlessItStoppedCleanly) {
  EXPECT_EQ(settle_after(just_begun(unfenced_writer), Ending::none).repeated(), 1);
  EXPECT_EQ(settle_after(just_begun({}), Ending::none).problem().value().kind, Kind::foreign_data);
}

auto keyed(const char* key) { return Field(&offsets::Entry::key, key); }

TEST(OpenTransactions, GiveTheirEntriesInOrderAtTheCommitAndNoneAfterAnAbort) {
  OpenTransactions open;
  open.hold(1, 10, {"z", "1"});
  open.hold(2, 11, {"aborted", "1"});
  open.hold(1, 12, {"a", std::nullopt});
  open.abort(2);
  EXPECT_THAT(open.commit(2), IsEmpty());
  EXPECT_THAT(open.commit(1), ElementsAre(keyed("z"), keyed("a")));
  EXPECT_TRUE(open.empty());
}

TEST(OpenTransactions, LetTheLaterOffsetWinWhicheverEndsFirst) {
  OpenTransactions open;
  open.hold(1, 10, {"plain", "old"});
  open.hold(1, 11, {"rival", "old"});
  open.hold(2, 12, {"rival", "new"});
  open.hold(2, 13, {"third", "old"});
  open.hold(1, 14, {"third", "new"});
  open.overtake("plain");
  EXPECT_THAT(open.commit(2), ElementsAre(keyed("rival"), keyed("third")));
  EXPECT_THAT(open.commit(1), ElementsAre(keyed("third")));
}

}  // namespace
}  // namespace antipode::cluster
