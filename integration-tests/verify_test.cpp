// `antipode verify`, on real Kafka and on local logs.
#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "integration-tests/harness/local_node.h"
#include "integration-tests/scenario.h"
#include "integration-tests/traffic.h"

namespace antipode::harness {
namespace {

using testing::ElementsAre;

constexpr std::size_t length_at = 8;
constexpr std::size_t crc_at = 17;
constexpr std::size_t attributes_at = 21;
constexpr char control_bit = 0x20;

std::size_t batch_size(std::string_view batch) {
  std::size_t length = 0;
  for (const unsigned char byte : batch.substr(length_at, 4)) length = (length << 8U) | byte;
  return length_at + 4 + length;
}

void mend_crc(std::string& batch) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : std::string_view(batch).substr(attributes_at)) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0x82F63B78U);
  }
  for (std::size_t i = 0; i < 4; ++i) batch[crc_at + i] = static_cast<char>(~crc >> (24 - (8 * i)));
}

enum class Tampering : std::uint8_t { alter, hide, damage };

// Changes the stored batch that holds `text`. Hiding makes it a control batch, which no reader takes for records.
void tamper(const Path& folder, const std::string& text, Tampering how) {
  for (const auto& file : std::filesystem::recursive_directory_iterator(folder)) {
    const std::string segment = file.path().extension() == ".log" ? read_file(file.path()) : "";
    const std::size_t found = segment.find(text);
    if (found == std::string::npos) continue;
    const auto size_at = [&](std::size_t at) { return batch_size(std::string_view(segment).substr(at)); };
    std::size_t start = 0;
    while (start + size_at(start) <= found) start += size_at(start);
    std::string batch = segment.substr(start, size_at(start));
    batch[how == Tampering::hide ? attributes_at + 1 : found - start] ^= control_bit;
    if (how != Tampering::damage) mend_crc(batch);
    std::fstream(file.path(), std::ios::in | std::ios::out | std::ios::binary).seekp(static_cast<std::streamoff>(start))
        << batch;
    return;
  }
  throw Failure("no segment holds " + text);
}

// Such as "2: missing 5/6 x1": the partition, then the source's and the target's offset.
std::vector<std::string> differences(const Json& result) {
  std::vector<std::string> found;
  for (const Json& partition : result.at("partitions")) {
    for (const Json& one : partition.at("differences")) {
      found.push_back(fmt::format("{}: {} {}/{} x{}", partition["partition"].dump(), one.at("kind").get<std::string>(),
                                  one.at("source_offset").dump(), one.at("target_offset").dump(),
                                  one.at("records").dump()));
    }
  }
  return found;
}

// Such as "stranded on east".
std::set<std::string> allowances(const Json& result) {
  std::set<std::string> found;
  for (const Json& partition : result.at("partitions")) {
    for (const Json& one : partition.at("allowed"))
      found.insert(one.at("cause").get<std::string>() + " on " + one.at("only_on").get<std::string>());
  }
  return found;
}

class Verify : public Scenario {
 protected:
  using Scenario::Scenario;

  [[nodiscard]] Json verified(int status, Arguments more = {}) const {
    more.insert(more.begin(), {"verify", flow, "--json"});
    const Finished finished = asked->run(more);
    if (finished.status != status)
      throw Failure(fmt::format("verify gave {}:\n{}{}", finished.status, finished.out, finished.err));
    Json result = Json::parse(finished.out);
    EXPECT_EQ(result.at("ok"), status == 0);
    return result;
  }
  void expect_equal(std::int64_t records, const std::set<std::string>& allowed = {}) const {
    const Json result = verified(0);
    EXPECT_EQ(result.at("equal"), records) << result;
    EXPECT_EQ(allowances(result), allowed) << result;
  }
  void change_sides(Arguments command) const {
    command.insert(command.begin() + 1, {flow, "--yes"});
    asked->must(command);
  }
  void write_on(const Admin& cluster, const Records& records) const {
    Producer(cluster.bootstrap()).write(topic, records);
  }

  // Offset 1 of each partition is a batch of its own, whose key is `marked(partition)`. It is too large to be merged,
  // or for local logs to keep a second copy that would undo tampering.
  void write_marked(int partitions) const {
    source.create_topic(topic, {.partitions = partitions});
    Producer producer(east->bootstrap());
    for (int round = 0; round < 3; ++round) {
      Records records = distinct_records(partitions, {.partitions = partitions, .value_bytes = 70'000});
      for (Record& record : records) record.key = round == 1 ? marked(record.partition) : record.key;
      producer.write(topic, records);
    }
  }
  [[nodiscard]] static std::string marked(int partition) { return fmt::format("marked in {}", partition); }

  const Antipode* asked = &antipode;
};

TEST_F(Verify, NamesAPlantedMissingExtraAndAlteredRecord) {
  write_marked(5);
  create_with(distinct_records(3), {}, named("sound"));
  catch_up();
  expect_equal(18);

  tamper(west->partition_folder(topic, 0), marked(0), Tampering::hide);
  tamper(east->partition_folder(topic, 1), marked(1), Tampering::hide);
  tamper(west->partition_folder(topic, 2), marked(2), Tampering::alter);
  write({{.partition = 3, .value = "not copied"}});
  write_on(target, {{.partition = 4, .value = "a stranger's"}});

  EXPECT_THAT(differences(verified(1)), ElementsAre("0: missing 1/2 x1", "1: extra 1/2 x1", "2: altered 1/2 x1",
                                                    "3: missing 3/null x1", "4: extra null/4 x1"));
  const std::string text = elsewhere.run({"verify", flow}).out;
  EXPECT_THAT(text, HasSubstr("NOT equal: 2 missing, 2 extra, 1 altered"));
  EXPECT_THAT(text, testing::ContainsRegex("orders\\[2\\] +altered +1 +east 1 +west 2 +key"));
  EXPECT_EQ(verified(0, {"--topic", named("sound")}).at("equal"), 3);
}

TEST_F(Verify, WhatCannotBeReadOrWasNeverMirroredIsNotEqual) {
  write_marked(1);
  EXPECT_THAT(antipode.run({"verify", flow}).err, HasSubstr("has never run"));
  catch_up();
  tamper(west->partition_folder(topic, 0), marked(0), Tampering::damage);
  create_with(distinct_records(3), {}, named("unseen"));

  const Json partitions = verified(1).at("partitions");
  EXPECT_EQ(entry(partitions, "topic", topic).at("state"), "unreadable");
  EXPECT_EQ(entry(partitions, "topic", topic).at("error"), "the log on 'west' is damaged, at offset 2");
  EXPECT_EQ(entry(partitions, "topic", named("unseen")).at("missing"), 3);
  const Finished mistyped = antipode.run({"verify", flow, "--topic", "ordres"});
  EXPECT_EQ(mistyped.status, 1);
  EXPECT_THAT(mistyped.err, HasSubstr("mirrors no topic 'ordres'"));
}

TEST_F(Verify, AllowsForMarkersAbortsStartAndRetentionOnEitherSide) {
  create_with(distinct_records(5));
  configure("start = \"latest\"");
  catch_up();
  Producer producer = transactional_producer();
  for (const Ending ending : {Ending::commit, Ending::abort, Ending::commit})
    transact(producer, distinct_records(10), ending);
  const Records awkward = awkward_records(1);
  write(awkward, "", {{"compression.type", "zstd"}, {"batch.num.messages", "7"}});
  catch_up();
  const std::int64_t copied = 20 + std::ssize(awkward);
  expect_equal(copied, {"start on east"});

  source.delete_records_before(topic, 0, 8);
  expect_equal(copied - 3, {"expired on west"});
  target.delete_records_before(topic, 0, target.end_offset(topic) - 4);
  expect_equal(4, {"expired on east"});
}

TEST_F(Verify, SinceReadsOnlyRecentRecords) {
  create_with(distinct_records(7, {.timestamp_ms = now_ms() - (2 * hour_ms)}) + distinct_records(4));
  catch_up();
  EXPECT_EQ(verified(0, {"--since", "1h"}).at("equal"), 4);
  EXPECT_EQ(verified(0, {"--since", "1ms"}).at("equal"), 0);
}

TEST_F(Verify, AllowsForCompactionOnEitherSideButNotForALostLastValue) {
  const Records overwritten{{.key = "k", .value = "old"}, {.key = "k", .value = "new"}};
  const auto is_old = [](const Record& record) { return record.value == "old"; };
  const Properties held_back{{"min.compaction.lag.ms", std::to_string(day_ms)}};
  configure(R"(exclude_topic_config = ["min.compaction.lag.ms"])");
  source.create_topic(topic, eagerly_compacted(held_back));
  write({{.key = "lasting", .value = std::string(20'000, 'x')}});
  write(overwritten);
  antipode.start();
  wait_until("the target is compacted", [&] {
    write(distinct_records(1));
    const Records copy = read_topic(west->bootstrap(), topic);
    return copy.size() > 2 && std::ranges::none_of(copy, is_old);
  });
  EXPECT_THAT(allowances(verified(0)), ElementsAre("compacted on east"));

  target.set_topic_config(topic, held_back);
  write(overwritten);
  EXPECT_THAT(allowances(verified(0)), ElementsAre("compacted on east"));
  source.set_topic_config(topic, {{"min.compaction.lag.ms", "0"}});
  compact_away(is_old);
  EXPECT_THAT(allowances(verified(0)), ElementsAre("compacted on west"));

  tamper(west->partition_folder(topic, 0), "lasting", Tampering::hide);
  EXPECT_THAT(differences(verified(1)), ElementsAre(testing::StartsWith("0: missing 0/1 x1")));
}

TEST_F(Verify, AllowsForIncidentsOnceTheyAreAcceptedAndListsThem) {
  create_with(distinct_records(5));
  catch_up();
  write_on(target, distinct_records(2));
  antipode.start();
  await_parked("foreign_data");
  EXPECT_EQ(verified(1).at("extra"), 2);
  accept_problem();
  write(distinct_records(5));
  expect_equal(10, {"foreign_data on west"});

  EXPECT_EQ(antipode.daemon().stop(), 0);
  write({{.value = std::string(200'000, 'x')}});
  write(distinct_records(5));
  configure(R"(topic_config = { "max.message.bytes" = 100000 })");
  antipode.start();
  await_parked("record_refused");
  EXPECT_EQ(verified(1).at("missing"), 6);
  accept_problem();
  expect_equal(15, {"foreign_data on west", "record_refused on east"});
  EXPECT_EQ(verified(0).at("partitions").at(0).at("incidents").size(), 2);
}

TEST_F(Verify, LiveTrafficDoesNotDisturbIt) {
  source.create_topic(topic, {.partitions = 3});
  Traffic traffic(east->bootstrap(), topic, {.partitions = 3, .value_bytes = 100}, 1);
  antipode.start();
  wait_until("records arrive", [&] { return target.end_offset(topic) > 20; });
  std::int64_t before = 0;
  for (int round = 0; round < 5; ++round) {
    const auto committed = std::ssize(read_topic(east->bootstrap(), topic, Isolation::read_committed));
    before = verified(0).at("equal");
    EXPECT_GE(before, committed);
  }
  wait_until("more has been compared", [&] { return verified(0).at("equal") > before; });
  traffic.finish();
}

using VerifyRoundTrips = Verify;

TEST_F(VerifyRoundTrips, AllowsForCutsStrandedAndCrossedRecordsHoweverOftenSidesChange) {
  create_with(distinct_records(3));
  configure("start = \"latest\"");
  antipode.start();
  await_healthy();
  write(distinct_records(10));
  expect_equal(10, {"start on east"});
  // A client has moved early, and the mirror lands two more records behind its own.
  write_on(target, distinct_records(4));
  write(distinct_records(2));
  await_parked("foreign_data");
  write(distinct_records(5));
  change_sides({"failover", "--to", "west"});
  write_on(target, distinct_records(6));
  expect_equal(12, {"start on east", "stranded on east", "new on west"});

  change_sides({"reverse", "--to", "east", "--stranded", "save"});
  std::int64_t shared = 22;
  expect_equal(shared, {"start on east", "stranded on east"});
  for (const auto& [to, from] : {std::pair{"east", "west"}, {"west", "east"}, {"east", "west"}}) {
    change_sides({"promote", "--to", to, "--idle", "200ms"});
    change_sides({"reverse", "--to", from});
    write_on(to == std::string("east") ? source : target, distinct_records(3));
    expect_equal(shared += 3, {"start on east", "stranded on east"});
  }
  write_on(target, distinct_records(1));
  EXPECT_EQ(verified(1).at("extra"), 1);
}

// One Kafka cluster, mirrored into a daemon's own logs.
class VerifyLocal : public Verify {
 protected:
  VerifyLocal() : Verify(shared_source(), shared_source()) { asked = &node.antipode(); }
  void TearDown() override {
    if (HasFailure()) fmt::print("{}", asked->report());
    Verify::TearDown();
  }
  void start_pulling(const std::string& extra = "") {
    node.configure("name = \"here\"\n" +
                   config_text({{"east", east->bootstrap()}}, {{flow, "east", "local", {own_names()}, extra}}));
    EXPECT_EQ(node.broker().stop(), 0);
    node.revive();
    wait_until("the flow is healthy", [&] { return asked->run({"status", flow}).status == 0; });
  }

  LocalNode node;
};

TEST_F(VerifyLocal, NamesPlantedDifferencesWithNoDaemonRunning) {
  write_marked(3);
  start_pulling();
  expect_equal(9);
  EXPECT_EQ(node.broker().stop(), 0);
  expect_equal(9);

  tamper(asked->data_dir(), marked(0), Tampering::hide);
  tamper(east->partition_folder(topic, 1), marked(1), Tampering::hide);
  tamper(asked->data_dir(), marked(2), Tampering::alter);
  EXPECT_THAT(differences(verified(1)), ElementsAre("0: missing 1/1 x1", "1: extra 1/1 x1", "2: altered 1/1 x1"));
}

TEST_F(VerifyLocal, AllowsForGapsTheFilterAndTheJumpAtAFailover) {
  const auto mixed = [] {
    Records records = distinct_records(6);
    for (std::size_t at = 0; at < records.size(); at += 2) records[at].headers = {{"region", "eu"}};
    return records;
  };
  source.create_topic(topic);
  Producer producer = transactional_producer();
  for (const Ending ending : {Ending::commit, Ending::abort, Ending::commit, Ending::abort})
    transact(producer, mixed(), ending);
  start_pulling(R"(only = { header = "region", matches = "eu" })");
  expect_equal(6, {"only on east"});

  change_sides({"failover", "--to", "local"});
  write_on(node.admin(), distinct_records(4));
  expect_equal(6, {"only on east", "new on here"});
  change_sides({"reverse", "--to", "east"});
  expect_equal(10, {"only on east"});
  change_sides({"promote", "--to", "east", "--idle", "200ms"});
  change_sides({"reverse", "--to", "local"});
  write(mixed());
  expect_equal(13, {"only on east"});
}

}  // namespace
}  // namespace antipode::harness
