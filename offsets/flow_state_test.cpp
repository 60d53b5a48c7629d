#include "offsets/flow_state.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>

#include "offsets/index.h"

namespace antipode::offsets {
namespace {

using ::testing::HasSubstr;

constexpr PartitionId id{.topic = {{0xAB}}, .partition = 3};

void apply_all(FlowState& state, const Entries& entries) {
  for (const Entry& entry : entries) ASSERT_TRUE(state.apply(entry.key, entry.value));
}

// One entry of each kind, with a different value in every field.
Entries samples() {
  return {
      FlowRecords::put(true, {"c"}),
      Topics::put(id.topic, {"a", "b", {{0xCD}}, 4, {"o"}, {"k"}, true}),
      Starts::put(id, {300}),
      Ends::put(id, {{1}, 2}),
      Problems::put(id, {Problem::Kind::tail_gone, "m", {2}, {3}, {4}, 5, true, false, 6}),
      Remedies::put({id, 6}, Remedy::restart),
      Incidents::put({id, 7}, {"c", "m", {1}, {2}}),
      Pauses::put({"a", -1}, true),
      Workers::put(9, {2, true, 3, 4, 5, 6, 7, 8, {{"c", "m", "f"}}}),
      Groups::put("g", {{{id, {{1}, "m"}}}, {{id, {{2}}}}, GroupRecord::State::skipped, "r", {{id, {{3}, {5}}}}, 6}),
      Claims::put({"g", 1}, {{id, {{2}}}}),
      Chunks::put({id, {2}}, pack(std::vector<offsets::Run>{{{1}, {2}, 3}})),
      Checkpoints::put({id, {1, {2}}},
                       {1, {2, 3}, {{0xCD}}, 4, {{5}, 6}, {7}, {{4, {{8}, 9}}}, {10}, {11}, 12, 13, "\1\2\3"}),
      Standings::put(id.topic, {Standing::Phase::failed_over, 2, 3, true}),
      Cuts::put(id, {{{1}, 2}, {3}, true, {4}, 5}),
      Crossings::put(id, {{{1}, {2}, 3}}),
      Bystanders::put(id.topic, true),
      OwnSettings::put(id.topic, {{"k", "v"}}),
      Fallbacks::put("g", {{{id, {{1}, "m"}}}, true}),
      Homes::put(id.topic, "a"),
      Unshared::put(id, {{true, 2, 3, "c"}})};
}

std::string hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
  return text;
}

// Journals outlive releases. If this fails, raise the format's version and go on reading this one.
TEST(Entries, KeepTheBytesOfFormatVersion1) {
  const std::string topic = "ab" + std::string(30, '0');
  const std::string mirror = "cd" + std::string(30, '0');
  const std::string at = topic + "06";
  std::vector<std::string> actual;
  for (const Entry& entry : samples()) actual.push_back(hex(entry.key) + '=' + hex(*entry.value));
  const std::vector<std::string> expected{"6602=010163",
                                          "74" + topic + "=0101610162" + mirror + "0801016f01016b02",
                                          "73" + at + "=01d804",
                                          "65" + at + "=010204",
                                          "70" + at + "=0110016d0406080a02000c",
                                          "72" + at + "0c=0104",
                                          "69" + at + "0e=010163016d0204",
                                          "68016101=0102",
                                          "7712=01040206080a0c0e10010163016d0166",
                                          "670167=0101" + at + "02016d01" + at + "010408017201" + at + "060a0c",
                                          "6b016702=0101" + at + "0104",
                                          "6d" + at + "04=0103010203",
                                          "63" + at + "0204=01020406" + mirror + "080a0c0e010810121416181a03010203",
                                          "7a" + topic + "=0108040602",
                                          "79" + at + "=0102040602080a",
                                          "78" + at + "=0101020406",
                                          "6e" + topic + "=0102",
                                          "6c" + topic + "=0101016b0176",
                                          "6f0167=0101" + at + "02016d02",
                                          "75" + topic + "=010161",
                                          "55" + at + "=01010204060163"};
  EXPECT_EQ(actual, expected);
}

TEST(Entries, AreRefusedIfCutShortTooLongOrOfALaterFormat) {
  for (const auto& [key, value] : samples()) {
    SCOPED_TRACE(key.front());
    FlowState state;
    for (std::size_t size = 0; size < key.size(); ++size) EXPECT_FALSE(state.apply(key.substr(0, size), value));
    for (std::size_t size = 0; size < value->size(); ++size) EXPECT_FALSE(state.apply(key, value->substr(0, size)));
    EXPECT_FALSE(state.apply(key, *value + '\0'));
    EXPECT_FALSE(state.apply(key, static_cast<char>(format_version + 1) + value->substr(1)));
    EXPECT_FALSE(state.apply('?' + key.substr(1), value));
    EXPECT_TRUE(state.apply(key, value));
  }
}

TEST(Entries, AreRefusedAtOnceIfAListClaimsMoreThanTheyHold) {
  std::string value(1, format_version);
  append_unsigned_varint(value, std::uint64_t{1} << 60U);
  EXPECT_FALSE(decode<std::vector<std::string>>(format_version, value));
  EXPECT_FALSE(decode<OwnPositions>(format_version, value));
}

TEST(FlowState, LetsTheNarrowestPauseDecide) {
  FlowState state;
  apply_all(state, {Pauses::put({"", -1}, true), Pauses::put({"a", -1}, false), Pauses::put({"a", 1}, true)});
  EXPECT_TRUE(state.paused({"b", 0}));
  EXPECT_FALSE(state.paused({"a", 0}));
  EXPECT_TRUE(state.paused({"a", 1}));
}

TEST(FlowState, LetsATopicWithoutAStandingFollowTheFlow) {
  FlowState state;
  EXPECT_TRUE(state.running(id.topic));
  apply_all(state, {Standings::put({}, {.phase = Standing::Phase::failing_over})});
  EXPECT_FALSE(state.running(id.topic));
  EXPECT_TRUE(state.all_ended());
  apply_all(state, {Standings::put(id.topic, {.generation = 2})});
  EXPECT_TRUE(state.running(id.topic));
  EXPECT_FALSE(state.all_ended());
}

TEST(FlowState, KeepsOnlyTheNewestIncidentsEvenIfTheClockStepsBack) {
  FlowState state;
  for (int number = 0; number < 40; ++number) {
    Entries entries;
    state.record(id, 1000 - number,
                 {.message = std::to_string(number), .from = {10L * number}, .to = {10L * number + 5}}, entries);
    apply_all(state, entries);
  }
  EXPECT_EQ(state.incidents.size(), 16);
  EXPECT_EQ(state.incidents.begin()->second.message, "24");
  EXPECT_EQ(state.incidents.begin()->second.from.value, 0);
  EXPECT_EQ(state.incidents.begin()->second.to.value, 245);
  EXPECT_EQ(state.incidents.rbegin()->second.message, "39");
}

TEST(FlowState, ForgetsAllAboutATopic) {
  FlowState state;
  apply_all(state, samples());
  Entries removals;
  state.forget(id.topic, removals);

  std::string kinds;
  for (const Entry& entry : removals) kinds += entry.value ? '!' : entry.key.front();
  EXPECT_EQ(kinds, "mcsepryxUitlz");
}

class Index : public ::testing::Test {
 protected:
  void SetUp() override {
    IndexChanges changes;
    for (const auto& [key, value] : samples()) changes[key] = value;
    ASSERT_TRUE(store_index(file, 0, {id.topic, 10, 111}, changes));
  }
  void TearDown() override { std::filesystem::remove(file); }

  std::filesystem::path file = std::filesystem::temp_directory_path() / fmt::format("antipode-{}.sqlite", ::getpid());
};

TEST_F(Index, GivesBackWhatWasStoredWithLaterChanges) {
  const Entry changed = Ends::put(id, {{50}});
  ASSERT_TRUE(store_index(file, 10, {id.topic, 12, 222}, {{changed.key, changed.value}, {Starts::remove(id).key, {}}}));

  const auto loaded = load_index(file);
  ASSERT_TRUE(loaded);
  EXPECT_EQ(loaded->stamp.journal_id, id.topic);
  EXPECT_EQ(loaded->stamp.next_offset, 12);
  EXPECT_EQ(loaded->stamp.written_ms, 222);
  EXPECT_EQ(loaded->state.ends.at(id).end.value, 50);
  EXPECT_TRUE(loaded->state.starts.empty());
  EXPECT_EQ(loaded->state.topics.at(id.topic).target_name, "b");
}

TEST_F(Index, TakesNoChangesThatDoNotFollowOnFromItsEnd) {
  EXPECT_THAT(store_index(file, 9, {id.topic, 12}, {}).error().what, HasSubstr("replaced"));
  EXPECT_THAT(store_index(file, 10, {Uuid{{1}}, 12}, {}).error().what, HasSubstr("replaced"));
  EXPECT_EQ(load_index(file)->stamp.next_offset, 10);

  std::filesystem::remove(file);
  EXPECT_FALSE(store_index(file, 10, {id.topic, 12}, {}));
  EXPECT_FALSE(load_index(file));
}

TEST_F(Index, IsRefusedIfDamagedAndCanBeStartedAfresh) {
  ASSERT_TRUE(store_index(file, 10, {id.topic, 11}, {{"?", "?"}}));
  EXPECT_THAT(load_index(file).error().what, HasSubstr("malformed"));
  std::filesystem::resize_file(file, std::filesystem::file_size(file) / 2);
  EXPECT_FALSE(load_index(file));
  std::ofstream(file) << std::string(10'000, 'x');
  EXPECT_THAT(load_index(file).error().what, HasSubstr(file.string()));

  ASSERT_TRUE(store_index(file, 0, {id.topic, 1}, {}));
  EXPECT_TRUE(load_index(file).value().state.topics.empty());
}

}  // namespace
}  // namespace antipode::offsets
