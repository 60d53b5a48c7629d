#include <nlohmann/json.hpp>

#include "integration-tests/harness/segments.h"
#include "integration-tests/scenario.h"

namespace antipode::harness {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::ContainsRegex;

class Parking : public Scenario {
 protected:
  // Source offsets 120 to 149 go before they are copied. Gives the history from before that.
  History lose_records_while_stopped() const {
    create_with(distinct_records(120));
    catch_up();
    write(distinct_records(80));
    History whole = read_history(east->bootstrap(), topic);
    source.delete_records_before(topic, 0, 150);
    return whole;
  }

  // For a target that should hold more than the source does now.
  void await_target_holds(const History& wanted, const Missing& missing = {}) const {
    retry([&] {
      const auto faults = compare(wanted, target_history(), missing);
      if (!faults.empty()) throw Failure(describe(faults));
    });
  }

  void expect_other_topics_to_flow() const {
    create_with(distinct_records(5), {}, named("healthy"));
    await_mirrored({.topic = named("healthy")});
  }

  [[nodiscard]] std::string incident(const std::string& cause) const {
    Json found;
    retry([&] { found = entry(status().at("incidents"), "cause", cause); });
    EXPECT_EQ(found.at("topic"), topic);
    EXPECT_EQ(found.at("partition"), 0);
    return found.at("message");
  }

  // At offset 17 of partition 0, under a target's limit of 1048588 bytes.
  void write_oversized_record() const {
    create_with(
        distinct_records(17) + distinct_records(1, {.value_bytes = 2'000'000}) + distinct_records(6, {.partitions = 2}),
        {.partitions = 2, .config = {{"max.message.bytes", "3000000"}}});
    configure(R"(exclude_topic_config = ["max.message.bytes"])");
  }

  void recreate_source(int records) const {
    source.delete_topic(topic);
    create_with(distinct_records(records));
  }

  void write_as_stranger() const {
    Producer(west->bootstrap()).write(topic, {{.key = "stranger", .value = "was here"}});
  }
};

// The last offset may be given as inclusive or exclusive.
auto names_lost_range() { return AllOf(HasSubstr("120"), AnyOf(HasSubstr("149"), HasSubstr("150"))); }

TEST_F(Parking, RecordsDeletedBeforeTheyWereCopiedParkUntilTheLossIsAccepted) {
  const History whole = lose_records_while_stopped();
  EXPECT_EQ(antipode.run({"run", "--until-caught-up"}).status, 1);
  antipode.start();
  EXPECT_THAT(await_parked("source_expired"), names_lost_range());
  expect_other_topics_to_flow();
  antipode.run({"resume", flow, "--topic", topic});
  await_parked("source_expired");
  EXPECT_EQ(records_on_target(), 120);

  accept_problem();
  await_target_holds(whole, offsets(120, 150));
  await_healthy();
  EXPECT_THAT(incident("source_expired"), names_lost_range());
}

TEST_F(Parking, OnExpiredSkipRecordsTheLossAndGoesOn) {
  const History whole = lose_records_while_stopped();
  configure(R"(on_expired = "skip")");
  catch_up();
  await_target_holds(whole, offsets(120, 150));
  EXPECT_THAT(incident("source_expired"), names_lost_range());
}

TEST_F(Parking, DeletingWhatWasAlreadyCopiedIsNoLoss) {
  create_with(distinct_records(20));
  catch_up();
  write(distinct_records(20));
  const History whole = read_history(east->bootstrap(), topic);
  source.delete_records_before(topic, 0, 20);
  catch_up();
  await_target_holds(whole);
}

TEST_F(Parking, CompactionHolesAloneAreNoLoss) {
  create_with(distinct_records(10), eagerly_compacted());
  catch_up();
  write_and_compact();
  catch_up();
  expect_mirrored();
}

TEST_F(Parking, AHoleThatMayHideATombstoneParks) {
  create_with({{.key = "account", .value = "open"}}, eagerly_compacted({{"delete.retention.ms", "1000"}}));
  catch_up();
  write({{.key = "account", .value = std::nullopt}});
  compact_away([](const Record& record) { return record.key == "account"; });
  antipode.start();
  await_parked("source_expired");
  EXPECT_EQ(records_on_target(), 1);
}

TEST_F(Parking, ASourceRecreatedWhileStoppedParksUntilRestarted) {
  create_with(distinct_records(100));
  catch_up();
  const Records old_records = read_topic(east->bootstrap(), topic);
  recreate_source(150);
  antipode.start();
  await_parked("source_recreated");
  EXPECT_EQ(records_on_target(), 100);
  antipode.must({"resume", flow, "--topic", topic, "--restart"});
  await_target_holds({.committed = old_records + read_topic(east->bootstrap(), topic)});
  await_healthy();
}

TEST_F(Parking, ASourceRecreatedWhileRunningParks) {
  create_with(distinct_records(100));
  antipode.start();
  await_mirrored();
  recreate_source(150);
  await_parked("source_recreated");
  EXPECT_EQ(records_on_target(), 100);
}

TEST_F(Parking, ASourceThatLostItsTailParks) {
  create_with(distinct_records(10));
  const Path segment = east->partition_folder(topic, 0) / "00000000000000000000.log";
  const std::uintmax_t surviving = std::filesystem::file_size(segment);
  write(distinct_records(10));
  catch_up();
  // As after a power cut, with the last writes not yet on disk.
  east->broker().kill();
  std::filesystem::resize_file(segment, surviving);
  east->revive();
  ASSERT_EQ(source.end_offset(topic), 10);
  antipode.start();
  await_parked("source_truncated");
  EXPECT_EQ(records_on_target(), 20);
}

TEST_F(Parking, AnOversizedRecordParksItsPartitionAloneUntilTheLimitIsRaised) {
  write_oversized_record();
  antipode.start();
  EXPECT_THAT(await_parked("record_refused"),
              AllOf(HasSubstr("17"), ContainsRegex("2000[0-9]{3}"), HasSubstr("1048588")));
  await_mirrored({.missing = offsets(17, 100)});
  EXPECT_EQ(partition_status(1).at("state"), "copying");
  expect_other_topics_to_flow();
  target.set_topic_config(topic, {{"max.message.bytes", "3000000"}});
  await_mirrored();
  await_healthy();
}

TEST_F(Parking, AcceptingAnOversizedRecordSkipsItAloneEvenWithNoDaemon) {
  write_oversized_record();
  EXPECT_EQ(antipode.run({"run", "--until-caught-up"}).status, 1);
  accept_problem();
  catch_up();
  expect_mirrored({.missing = offsets(17, 18)});
}

TEST_F(Parking, AcceptingANullKeyThatACompactedTargetRefusesSkipsJustThatRecord) {
  Records records = distinct_records(40);
  for (const int offset : {17, 29}) records[offset].key.reset();
  source.create_topic(topic);
  write(records, topic, {{"linger.ms", "1000"}});
  ASSERT_EQ(stored_batches(east->partition_folder(topic, 0)).size(), 1);
  configure(R"(topic_config = { "cleanup.policy" = "compact" })");
  antipode.start();
  EXPECT_THAT(await_parked("record_refused"), HasSubstr("17"));
  accept_problem();
  await_mirrored({.missing = [](const Record& record) { return record.offset == 17 || record.offset >= 29; }});
  EXPECT_THAT(await_parked("record_refused"), HasSubstr("29"));
  accept_problem();
  await_mirrored({.missing = [](const Record& record) { return !record.key; }});
  await_healthy();
}

TEST_F(Parking, ATargetTopicThatHoldsOtherRecordsParks) {
  create_with(distinct_records(10));
  target.create_topic(topic);
  write_as_stranger();
  antipode.start();
  await_parked("foreign_data");
  expect_other_topics_to_flow();
  EXPECT_EQ(records_on_target(), 1);
}

TEST_F(Parking, AStrangersWriteParksAnIdleMirrorUntilAccepted) {
  create_with(distinct_records(10));
  antipode.start();
  await_mirrored();
  write_as_stranger();
  await_parked("foreign_data");
  const Records before = read_topic(west->bootstrap(), topic);
  write(distinct_records(10));
  accept_problem();
  const Records originals = read_topic(east->bootstrap(), topic);
  await_target_holds({.committed = before + Records(originals.begin() + 10, originals.end())});
  const std::int64_t landed = read_topic(west->bootstrap(), topic).at(16).offset;
  wait_until("translation allows for the stranger",
             [&] { return antipode.json(translate_offset(15)).at("offset") == landed; });
}

TEST_F(Parking, AStrangersWriteWhileStoppedParks) {
  create_with(distinct_records(10));
  catch_up();
  write_as_stranger();
  write(distinct_records(10));
  antipode.start();
  await_parked("foreign_data");
  EXPECT_EQ(records_on_target(), 11);
}

TEST_F(Parking, ARecreatedTargetParksUntilRestarted) {
  create_with(distinct_records(10));
  catch_up();
  target.delete_topic(topic);
  target.create_topic(topic);
  write(distinct_records(10));
  antipode.start();
  await_parked("target_changed");
  EXPECT_EQ(records_on_target(), 0);
  antipode.must({"resume", flow, "--topic", topic, "--restart"});
  await_mirrored();
  expect_exact_translations();
}

}  // namespace
}  // namespace antipode::harness
