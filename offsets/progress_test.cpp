#include "offsets/progress.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>

#include "offsets/flow_state.h"

namespace antipode::offsets {
namespace {

constexpr PartitionId id{.partition = 3};

std::int64_t below(std::int64_t limit) { return *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(0, limit)); }

// A Progress beside the naive model: the offsets of every record.
struct Mirrored {
  Progress progress;
  std::map<std::int64_t, std::int64_t> records;  // Source to target.
  Entries journal;

  void begin_tenure() { progress.begin({.marker = progress.checkpoint.target_end + below(2)}, {.id = 1, .epoch = 0}); }

  // Anchors some spans with gaps between them, and lands them in pieces of other sizes.
  void copy() {
    Checkpoint& checkpoint = progress.checkpoint;
    std::vector<SourceOffset> sent;
    SourceOffset next = checkpoint.source.offset;
    for (std::int64_t spans = 1 + below(60); spans > 0; --spans) {
      next = next + below(3);
      checkpoint.anchors.push_back({.sequence = checkpoint.landed + std::ssize(sent), .source = {next}});
      for (std::int64_t count = 1 + below(3); count > 0; --count) sent.push_back(std::exchange(next, next + 1));
    }
    for (std::int64_t done = 0; done < std::ssize(sent);) {
      const std::int64_t count = 1 + below(std::ssize(sent) - done);
      const TargetOffset target = checkpoint.target_end + below(2);
      progress.land(count, target);
      for (std::int64_t i = 0; i < count; ++i) records[sent[done++].value] = target.value + i;
    }
  }

  void cut() {
    const SourceOffset source{below(progress.checkpoint.source.offset.value + 1)};
    const TargetOffset target{below(2 * progress.checkpoint.target_end.value)};
    progress.map.cut(source, target);
    std::erase_if(records,
                  [&](const auto& record) { return record.first >= source.value || record.second >= target.value; });
  }

  void live() {
    begin_tenure();
    for (std::int64_t steps = below(12); steps > 0; --steps) {
      copy();
      if (below(2) == 0) progress.save(id, journal);
      if (below(8) == 0) cut();
      if (below(4) == 0) begin_tenure();
    }
  }

  void check(const Progress& read, std::int64_t from_source = 0, std::int64_t from_target = 0) const {
    const SourceOffset source_end = progress.checkpoint.source.offset;
    const TargetOffset target_end = progress.checkpoint.target_end;
    for (SourceOffset offset{from_source}; offset <= source_end + 1; ++offset.value) {
      const auto next = records.lower_bound(offset.value);
      const Translation<TargetOffset> expected{next == records.end() ? target_end : TargetOffset{next->second},
                                               offset <= source_end};
      if (read.translate(offset) != expected) RC_FAIL("source offset " + std::to_string(offset.value));
    }
    auto next = records.begin();
    for (TargetOffset offset{from_target}; offset <= target_end + 1; ++offset.value) {
      while (next != records.end() && next->second < offset.value) ++next;
      const Translation<SourceOffset> expected{next == records.end() ? source_end : SourceOffset{next->first},
                                               offset <= target_end};
      if (read.translate(offset) != expected) RC_FAIL("target offset " + std::to_string(offset.value));
    }
  }
};

FlowState replay(const Entries& entries) {
  FlowState state;
  for (const Entry& entry : entries) EXPECT_TRUE(state.apply(entry.key, entry.value));
  return state;
}

// The live entries in the order of their keys, as the index gives them.
Entries compacted(const Entries& journal) {
  std::map<std::string, std::optional<std::string>> last;
  for (const Entry& entry : journal) last[entry.key] = entry.value;
  Entries live;
  for (const auto& [key, value] : last) {
    if (value) live.push_back({key, value});
  }
  return live;
}

std::size_t stored_bytes(Progress& progress) {
  Entries entries;
  progress.save(id, entries);
  std::size_t bytes = 0;
  for (const Entry& entry : entries) bytes += entry.key.size() + entry.value.value_or("").size();
  return bytes;
}

TEST(Progress, TranslatesBothWaysLikeAListOfEveryRecordAlsoWhenRestoredInAnyOrder) {
  EXPECT_TRUE(rc::check([] {
    Mirrored mirrored;
    mirrored.live();
    mirrored.check(mirrored.progress);
    mirrored.progress.save(id, mirrored.journal);
    mirrored.check(replay(mirrored.journal).progress.at(id));
    mirrored.check(replay(compacted(mirrored.journal)).progress.at(id));
  }));
}

TEST(Progress, ForgetsOnlyWhatTheTargetNoLongerRetains) {
  EXPECT_TRUE(rc::check([] {
    Mirrored mirrored;
    mirrored.live();
    const TargetOffset start{below(mirrored.progress.checkpoint.target_end.value + 1)};
    mirrored.progress.retain_from(start);
    mirrored.progress.save(id, mirrored.journal);
    const Entries live = compacted(mirrored.journal);
    Progress read = replay(live).progress.at(id);
    read.retain_from(start);

    std::int64_t first_retained = 0;
    for (const auto& [source, target] : mirrored.records) {
      if (target >= start.value) break;
      if (read.translate(SourceOffset{source}).exact) RC_FAIL("an expired record translates exactly");
      first_retained = source + 1;
    }
    mirrored.check(read, first_retained, start.value);
  }));
}

TEST(Progress, DeletesChunksBelowTheLogStartAndAllWhenDiscarded) {
  Progress progress;
  progress.begin({.marker = {0}}, {});
  constexpr auto chunk = static_cast<std::int64_t>(OffsetMap::runs_per_chunk);
  for (std::int64_t run = 0; run <= 3 * chunk; ++run) progress.land(1, {1 + (2 * run)});
  Entries journal;
  progress.save(id, journal);
  EXPECT_EQ(compacted(journal).size(), 4);

  progress.retain_from({4 * chunk});
  progress.save(id, journal);
  EXPECT_EQ(compacted(journal).size(), 2);

  progress.discard(id, journal);
  EXPECT_TRUE(compacted(journal).empty());
}

TEST(Progress, TakesConstantSpaceWhenDense) {
  Progress progress;
  progress.begin({.marker = {0}}, {});
  for (int batch = 0; batch < 10'000; ++batch) progress.land(1000, progress.checkpoint.target_end);
  EXPECT_LT(stored_bytes(progress), 100);
}

TEST(Progress, TakesAtMostEightBytesAGap) {
  constexpr std::int64_t gaps = 10'000;
  Progress progress;
  progress.checkpoint.source.offset = {1'000'000'000'000};
  progress.begin({.marker = {1'000'000'000'000}}, {});
  for (std::int64_t gap = 0; gap < gaps; ++gap) {
    progress.checkpoint.anchors.push_back({progress.checkpoint.landed, {progress.checkpoint.source.offset + 1000}});
    progress.land(100'000, progress.checkpoint.target_end);
  }
  EXPECT_LE(stored_bytes(progress), 8 * gaps);
}

TEST(Progress, IgnoresALateCheckpointOfAnEarlierTenureAndDeletesIt) {
  Progress zombie;
  zombie.begin({.marker = {0}}, {});
  zombie.land(5, {1});
  Progress owner = zombie;
  owner.begin({.marker = {6}}, {});
  owner.land(2, {7});
  Entries journal;
  owner.save(id, journal);
  zombie.checkpoint.revision = 100;
  zombie.save(id, journal);

  Progress read = replay(journal).progress.at(id);
  EXPECT_EQ(read.checkpoint.source.offset.value, 7);
  read.save(id, journal);
  EXPECT_EQ(compacted(journal).size(), 1);
}

TEST(OffsetMap, RefusesPackedRunsThatAreCutShortEmptyOrOverflow) {
  const std::string good = pack(std::vector<offsets::Run>{{{5}, {7}, 300}});
  ASSERT_TRUE(unpack(good));
  for (std::size_t size = 1; size < good.size(); ++size) EXPECT_FALSE(unpack(good.substr(0, size))) << size;
  EXPECT_FALSE(unpack(std::string("\1\1\0", 3)));
  EXPECT_FALSE(unpack(pack(std::vector<offsets::Run>{{{std::numeric_limits<std::int64_t>::max()}, {0}, 1}})));
}

}  // namespace
}  // namespace antipode::offsets
