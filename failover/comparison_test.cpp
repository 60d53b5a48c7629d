#include "failover/comparison.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <random>
#include <ranges>

namespace antipode::failover {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr PartitionId id{.partition = 2};

struct Stored {
  std::optional<std::string> key;
  std::optional<std::string> value;
  std::int64_t timestamp = 1;
  std::string headers;
};

struct Log {
  std::map<std::int64_t, Stored> records;
  OffsetRange retained;
  bool compacted = false;

  std::int64_t append(Stored record) {
    records[retained.to] = std::move(record);
    return retained.to++;
  }
  void expire(std::int64_t start) {
    records.erase(records.begin(), records.lower_bound(start));
    retained.from = start;
  }
  // As Kafka's cleaner, when it has come as far as `end`.
  void compact(std::int64_t end, bool drop_tombstones = false) {
    compacted = true;
    std::map<std::optional<std::string>, std::int64_t> last;
    for (const auto& [offset, record] : records) {
      if (offset < end) last[record.key] = offset;
    }
    std::erase_if(records, [&](const auto& at) {
      return at.first < end && (last[at.second.key] != at.first || (drop_tombstones && !at.second.value));
    });
  }
};

// Two logs and the journal of a mirror between them.
class Pair {
 public:
  explicit Pair(unsigned seed = 0) : random_(seed) {
    state.topics[id.topic] = {.name = "orders", .partitions = 3};
    progress().begin({.marker = {logs.target.retained.to++}}, {});
  }

  offsets::Progress& progress() { return state.progress[id]; }
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  void confirm() {
    progress().checkpoint.source.offset = {logs.source.retained.to};
    progress().checkpoint.target_end = {logs.target.retained.to};
  }
  void mirror(const Stored& record) {
    progress().map.add({{logs.source.append(record)}, {logs.target.append(record)}, 1});
    confirm();
  }
  void mirror_distinct(int count) {
    for (; count > 0; --count) mirror({fmt::format("key {}", logs.source.retained.to), "value"});
  }
  void mirror_at_random(std::int64_t count, std::int64_t keys) {
    for (; count > 0; --count) {
      for (const Side side : both_sides) logs[side].retained.to += below(8) == 0 ? below(4) : 0;
      mirror(
          {std::to_string(below(keys)), below(6) == 0 ? std::nullopt : std::optional(std::to_string(count)), below(9)});
    }
  }

  // Fixes the range, and lets `meanwhile` change the logs before they are read.
  Findings verify(const std::function<void()>& meanwhile = [] {}) {
    BySide<LogFacts> facts;
    for (const Side side : both_sides)
      facts[side] = {logs[side].retained, logs[side].retained.to, logs[side].compacted};
    facts.source.may_leave = may_leave;
    Findings findings;
    auto plans = plan_comparison({state, id}, facts, since, findings);
    plans.front().most_keys = most_keys;
    meanwhile();
    for (passes = 0; !plans.empty(); ++passes) {
      Comparison comparison(std::move(plans.back()), findings);
      plans.pop_back();
      feed(comparison);
      comparison.look_further({logs.source.retained.to, logs.target.retained.to});
      feed(comparison);
      plans.append_range(comparison.conclude());
    }
    return findings;
  }

  BySide<Log> logs;
  offsets::FlowState state;
  SourceOffset since;
  std::function<bool(const protocol::Record&)> may_leave;
  std::size_t most_keys = 1000;
  int passes = 0;

 private:
  protocol::Committed fetch(const Log& log, std::int64_t from) {
    protocol::Committed fetched{.next = {std::min(log.retained.to, from + 1 + below(12))}};
    protocol::BatchBuilder builder(protocol::Codec::none);
    for (auto at = log.records.lower_bound(from); at != log.records.lower_bound(fetched.next.value); ++at) {
      const Stored& record = at->second;
      builder.add({.timestamp = record.timestamp, .key = record.key, .value = record.value, .headers = record.headers});
      fetched.spans.push_back({.span = {{at->first}, 1}});
      if (below(3) == 0) fetched.batches.push_back(builder.finish());
    }
    if (builder.record_count() > 0) fetched.batches.push_back(builder.finish());
    return fetched;
  }

  void feed(Comparison& comparison) {
    while (!comparison.unread(Side::source).empty() || !comparison.unread(Side::target).empty()) {
      const Side side = both_sides.at(below(2));
      const OffsetRange unread = comparison.unread(side);
      if (unread.empty()) continue;
      const Log& log = logs[side];
      ASSERT_TRUE(unread.from < log.retained.from ? comparison.skip_expired(side, log.retained.from)
                                                  : comparison.add(side, fetch(log, unread.from)));
    }
  }

  std::mt19937 random_;
};

// Such as "missing 3/4 x2", with the source's and the target's offset.
std::vector<std::string> differences(const Findings& findings) {
  std::vector<std::string> found;
  for (const auto& [kind, some] :
       {std::pair{"missing", &findings.missing}, {"extra", &findings.extra}, {"altered", &findings.altered}}) {
    for (const Difference& one : some->first()) {
      found.push_back(fmt::format("{} {}/{} x{}", kind, one.offset.source.value_or(-1), one.offset.target.value_or(-1),
                                  one.records));
    }
  }
  return found;
}

// The causes for which it passes, or its differences.
std::vector<std::string> outcome(const Findings& findings) {
  if (findings.differ()) return differences(findings);
  return std::ranges::to<std::vector>(std::views::transform(findings.allowed, &Allowance::cause));
}

class Comparing : public testing::Test, protected Pair {
 protected:
  Log& source = logs.source;
  Log& target = logs.target;
};

TEST_F(Comparing, NamesMissingExtraAndAlteredRecordsAndGoesOnPastThem) {
  mirror_distinct(10);
  target.append({"stranger", "value"});
  mirror_distinct(10);
  target.records.erase(3);
  target.records.erase(4);
  target.records.at(15).value = "changed";

  const Findings findings = verify();
  EXPECT_THAT(differences(findings), ElementsAre("missing 2/3 x2", "extra -1/11 x1", "altered 13/15 x1"));
  EXPECT_EQ(findings.equal, 17);
}

TEST_F(Comparing, TellsEachPartOfARecordAndNullFromEmpty) {
  for (int i = 0; i < 4; ++i) mirror({"", ""});
  target.records.at(1).key.reset();
  target.records.at(2).value.reset();
  target.records.at(3).headers = std::string("\2\2h\0", 4);
  target.records.at(4).timestamp = 2;

  const Findings findings = verify();
  EXPECT_THAT(std::ranges::to<std::vector>(std::views::transform(findings.altered.first(), &Difference::detail)),
              ElementsAre("key", "value", "headers", "timestamp"));
}

TEST_F(Comparing, ARecordThatTheMapSkipsIsMissingEvenInACompactedTopic) {
  source.compacted = target.compacted = true;
  source.append({"key", "skipped"});
  mirror({"key", "later"});
  EXPECT_THAT(differences(verify()), ElementsAre("missing 0/-1 x1"));
}

TEST_F(Comparing, CountsAllDifferencesButNamesOnlyTheFirst) {
  mirror_distinct(100);
  for (std::int64_t offset = 2; offset <= 100; offset += 2) target.records.erase(offset);
  const Findings findings = verify();
  EXPECT_EQ(findings.missing.records(), 50);
  ASSERT_EQ(findings.missing.first().size(), Differences::named);
  EXPECT_EQ(findings.missing.first().front().offset.source, 1);
}

TEST_F(Comparing, PairsUnconfirmedRecordsByOrderAndFindsTheRestMissingOrExtra) {
  mirror_distinct(3);
  target.append({"stranger", "value"});
  for (const char* key : {"a", "b"}) {
    for (const Side side : both_sides) logs[side].append({key, "landed"});
  }
  source.append({"c", "not copied"});

  const Findings findings = verify();
  EXPECT_THAT(differences(findings), ElementsAre("missing 5/-1 x1", "extra -1/4 x1"));
  EXPECT_EQ(findings.equal, 5);
}

TEST_F(Comparing, UnconfirmedRecordsMayHaveBeenCompacted) {
  for (const char* value : {"old", "new"}) {
    for (const Side side : both_sides) logs[side].append({"key", value});
  }
  source.compact(2);
  EXPECT_THAT(outcome(verify()), ElementsAre("compacted"));
}

TEST_F(Comparing, ATargetThatWasCutBackLacksRecordsEvenIfItIsCompacted) {
  target.compacted = true;
  mirror({"key", "value"});
  mirror({"other", std::nullopt});
  target.records.erase(--target.retained.to);
  EXPECT_THAT(differences(verify()), ElementsAre("missing 1/2 x1"));
}

TEST_F(Comparing, RecordsThatExpiredBeforeBeingCopiedAreMissing) {
  mirror_distinct(3);
  source.append({"key", "value"});
  source.expire(4);
  EXPECT_THAT(differences(verify()), ElementsAre("missing 3/-1 x1"));
}

TEST_F(Comparing, RetentionMayOvertakeTheReading) {
  mirror_distinct(30);
  const Findings findings = verify([&] { target.expire(11); });
  EXPECT_THAT(outcome(findings), ElementsAre("expired"));
  EXPECT_EQ(findings.equal, 20);
}

TEST_F(Comparing, ARecordWrittenSinceTheStartExplainsCompaction) {
  target.compacted = true;
  mirror({"key", "old"});
  const auto overwrite = [&] {
    mirror({"key", "new"});
    target.compact(3);
  };
  EXPECT_THAT(outcome(verify(overwrite)), ElementsAre("compacted"));
}

TEST_F(Comparing, ATombstoneMayBeGoneOnlyWithTheValueBeforeIt) {
  target.compacted = true;
  mirror({"key", "value"});
  mirror({"key", std::nullopt});
  target.records.erase(2);
  EXPECT_THAT(differences(verify()), ElementsAre("missing 1/2 x1"));
  target.records.erase(1);
  EXPECT_THAT(outcome(verify()), ElementsAre("compacted"));
}

TEST_F(Comparing, AValueWhoseTombstoneWasMissedIsExtraUntilThatIsAccepted) {
  mirror({"key", "value"});
  source.append({"key", std::nullopt});
  mirror_distinct(1);
  source.compact(2, true);
  EXPECT_THAT(differences(verify()), ElementsAre("extra 0/1 x1"));
  progress().checkpoint.holes_accepted_until = {2};
  EXPECT_THAT(outcome(verify()), ElementsAre("missed_tombstone"));
}

TEST_F(Comparing, AllowsForStartIncidentsAndTheFilterButForNothingBesideThem) {
  source.append({"before", "start"});
  progress().checkpoint.exact_from = {1};
  mirror_distinct(1);
  state.incidents[{id, 1}] = {.cause = "record_refused", .from = {source.append({"large", "value"})}, .to = {3}};
  source.append({"home", "value"});
  may_leave = [](const protocol::Record& record) { return record.key != "home"; };
  mirror_distinct(1);
  EXPECT_THAT(outcome(verify()), ElementsAre("start", "record_refused", "only"));

  state.incidents.at({id, 1}).from = {3};
  EXPECT_THAT(differences(verify()), ElementsAre("missing 2/-1 x1"));
}

TEST_F(Comparing, AnAcceptedStrangerDoesNotExcuseTheNext) {
  target.append({"stranger", "accepted"});
  state.incidents[{id, 1}] = {.cause = "foreign_data"};
  mirror_distinct(2);
  EXPECT_THAT(outcome(verify()), ElementsAre("foreign_data"));
  target.append({"stranger", "new"});
  EXPECT_THAT(differences(verify()), ElementsAre("extra -1/4 x1"));
}

TEST_F(Comparing, PastACutEachSideHasItsOwnRecords) {
  mirror_distinct(2);
  const std::int64_t first_new = target.append({"early", "client"});
  mirror_distinct(2);
  state.cuts[id] = {.source = progress().checkpoint.source, .first_new = {first_new}};
  source.append({"stranded", "value"});
  target.append({"late", "client"});

  const Findings findings = verify();
  EXPECT_THAT(outcome(findings), ElementsAre("stranded", "new", "new"));
  EXPECT_EQ(findings.equal, 4);
}

TEST_F(Comparing, CrossedRecordsAreComparedInTheirOwnOrder) {
  const std::int64_t on_target = target.append({"crossed", "value"});
  mirror_distinct(2);
  state.crossings[id] = {{{source.append({"crossed", "value"})}, {on_target}, 1}};
  mirror_distinct(2);
  EXPECT_THAT(outcome(verify()), IsEmpty());
  EXPECT_EQ(verify().equal, 5);

  target.records.at(on_target).value = "changed";
  EXPECT_THAT(differences(verify()), ElementsAre("altered 2/1 x1"));
}

TEST_F(Comparing, SinceLeavesOutEarlierRecordsOnBothSides) {
  mirror_distinct(10);
  target.records.at(4).value = "changed";
  since = {4};
  EXPECT_THAT(outcome(verify()), IsEmpty());
  EXPECT_EQ(verify().equal, 6);
}

TEST_F(Comparing, MoreKeysThanItMayRememberTakeMorePassesAndGiveTheSameResult) {
  for (int at = 0; at < 200; ++at) mirror({std::to_string(at % 100), "value"});
  target.compact(201);
  target.records.erase(150);
  most_keys = 10;

  const Findings findings = verify();
  EXPECT_THAT(differences(findings), ElementsAre("missing 149/150 x1"));
  EXPECT_EQ(findings.equal, 99);
  EXPECT_EQ(findings.allowed.at(0).records, 100);
  EXPECT_GE(passes, 10);
}

TEST_F(Comparing, EqualBatchesAreNotUnpackedAndOthersMustBeReadable) {
  mirror_distinct(3);
  const auto compare = [&](const std::string& target_payload) {
    const auto batch = [](std::int64_t first, const std::string& payload) {
      return protocol::Committed{
          .batches = {{.codec = protocol::Codec::zstd, .record_count = 3, .payload = Slice(payload)}},
          .spans = {{.span = {{first}, 3}}},
          .next = {first + 3}};
    };
    Findings findings;
    Comparison comparison({.map = progress().map, .read = {{0, 3}, {1, 4}}}, findings);
    EXPECT_TRUE(comparison.add(Side::source, batch(0, "not zstd")));
    return comparison.add(Side::target, batch(1, target_payload)).transform([&] { return findings.equal; });
  };
  EXPECT_EQ(compare("not zstd").value_or(0), 3);
  EXPECT_FALSE(compare("nor this"));
}

TEST_F(Comparing, ReversingKeepsEachExcuseOnItsOwnLog) {
  progress().checkpoint.exact_from = {5};
  state.unshared[id] = {{.from = 1, .to = 2, .cause = "expired by now"},
                        {.on_target = true, .from = 7, .to = 9, .cause = "stranded"}};
  using Range = offsets::UnsharedRange;
  EXPECT_THAT(unshared_after_reverse(state, id, {3}, {20}, {25}),
              ElementsAre(Range{false, 7, 9, "stranded"}, Range{true, 0, 5, "start"}, Range{true, 20, 25, "stranded"}));
}

constexpr unsigned seeds = 400;

Pair compacted_at_random(unsigned seed) {
  Pair pair(seed);
  pair.mirror_at_random(20 + pair.below(200), 1 + pair.below(40));
  for (const Side side : both_sides)
    pair.logs[side].compact(pair.below(pair.logs[side].retained.to + 1), pair.below(2) == 0);
  pair.most_keys = 2 + pair.below(30);
  return pair;
}

TEST(ComparisonProperty, AnyStagesOfCompactionAndRetentionPassAndEveryCommonRecordIsCompared) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Pair pair = compacted_at_random(seed);
    for (const Side side : both_sides)
      pair.logs[side].expire(pair.below(2) * pair.below(pair.logs[side].retained.to + 1));
    const auto common = std::ranges::count_if(std::views::keys(pair.logs.source.records), [&](std::int64_t offset) {
      return pair.logs.target.records.contains(pair.progress().map.first_from(SourceOffset{offset})->value);
    });
    const Findings findings = pair.verify();
    ASSERT_THAT(differences(findings), IsEmpty()) << "seed " << seed;
    ASSERT_EQ(findings.equal, common) << "seed " << seed;
  }
}

std::map<std::string, std::string> last_values(const Log& log) {
  std::map<std::string, std::string> values;
  for (const auto& [offset, record] : log.records) {
    values.erase(*record.key);
    if (record.value) values[*record.key] = *record.value;
  }
  return values;
}

TEST(ComparisonProperty, CompactedLogsDifferWheneverAKeysLastValueDoes) {
  int disagreements = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Pair pair = compacted_at_random(seed);
    auto& records = pair.logs[both_sides.at(pair.below(2))].records;
    if (!records.empty()) records.erase(std::next(records.begin(), pair.below(std::ssize(records))));
    if (last_values(pair.logs.source) == last_values(pair.logs.target)) continue;
    ++disagreements;
    ASSERT_TRUE(pair.verify().differ()) << "seed " << seed;
  }
  EXPECT_GT(disagreements, 50);
}

TEST(ComparisonProperty, OneFaultIsNamedAtItsOffsetAndNothingElseIs) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Pair pair(seed);
    pair.mirror_at_random(1 + pair.below(400), 5);
    auto& originals = pair.logs.source.records;
    const std::int64_t from = std::next(originals.begin(), pair.below(std::ssize(originals)))->first;
    const std::int64_t to = pair.progress().map.first_from(SourceOffset{from})->value;
    const std::string kind = std::array{"missing", "extra", "altered"}.at(seed % 3);
    if (kind == "missing") pair.logs.target.records.erase(to);
    if (kind == "extra") originals.erase(from);
    if (kind == "altered") ++pair.logs.target.records.at(to).timestamp;
    ASSERT_THAT(differences(pair.verify()), ElementsAre(fmt::format("{} {}/{} x1", kind, from, to))) << "seed " << seed;
  }
}

}  // namespace
}  // namespace antipode::failover
