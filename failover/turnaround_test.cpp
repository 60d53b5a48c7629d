#include "failover/turnaround.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <array>
#include <set>

namespace antipode::failover {
namespace {

constexpr std::int64_t marker = -1;

std::int64_t below(std::int64_t limit) { return *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(0, limit)); }

// One cluster: a log of record numbers, and the journal of the direction that mirrors into it.
struct Side {
  PartitionId id;
  std::vector<std::int64_t> log;
  offsets::FlowState state;

  [[nodiscard]] std::int64_t end() const { return std::ssize(log); }
  void journal(const offsets::Entries& entries) {
    for (const auto& [key, value] : entries) RC_ASSERT(state.apply(key, value));
  }
};

// Two clusters that change sides again and again.
class RoundTrips {
 public:
  RoundTrips() {
    target().state.topics[source().id.topic] = {.target_id = target().id.topic};
    source().state.topics[target().id.topic] = {.target_id = source().id.topic};
    take_over();
  }

  void write(Side& side) {
    for (std::int64_t left = below(80); left > 0; --left) side.log.push_back(below(2) == 0 ? marker : records_++);
  }

  void copy(bool all) {
    offsets::Checkpoint& checkpoint = progress().checkpoint;
    const std::int64_t until =
        all ? source().end()
            : checkpoint.source.offset.value + below(source().end() - checkpoint.source.offset.value + 1);
    for (SourceOffset& next = checkpoint.source.offset; next.value < until; next = next + 1) {
      const std::int64_t record = source().log[next.value];
      if (record == marker || is_crossed(next)) continue;
      progress().map.add({next, {target().end()}, 1});
      target().log.push_back(record);
      checkpoint.target_end = {target().end()};
    }
  }

  // Clients may reach the target first, with more of the mirror landing behind their records.
  void cut() {
    const TargetOffset early{target().end()};
    const bool has_strangers = below(3) == 0;
    if (has_strangers) {
      target().log.push_back(records_++);
      copy(false);
    }
    take_over();
    target().state.cuts[source().id] = {.source = progress().checkpoint.source,
                                        .first_new = has_strangers ? early : progress().checkpoint.target_end};
  }

  void reverse() {
    // The old source may have lost part of what was copied in this round.
    const std::int64_t cut = progress().checkpoint.source.offset.value;
    const std::int64_t agreed = below(3) == 0 ? round_start_ + below(cut - round_start_ + 1) : cut;
    stranded_.insert(source().log.begin() + cut, source().log.end());
    if (agreed < cut) {
      source().log.resize(agreed);
      write(source());
      stranded_.insert(source().log.begin() + agreed, source().log.end());
    }
    // As in the product, the command's state is not the one that the journal rebuilds.
    offsets::FlowState commands = source().state;
    offsets::Entries entries;
    turn_around(target().state, {.id = source().id, .agreed = {agreed}, .end = {source().end()}}, commands, 0, entries);
    source().journal(entries);
    std::ranges::swap(from_, into_);
    round_start_ = std::max(source().end(), progress().checkpoint.source.offset.value);
    copy(true);
  }

  void expect_each_record_once() {
    for (const Side& side : sides_) {
      std::multiset<std::int64_t> held(side.log.begin(), side.log.end());
      for (std::int64_t record = 0; record < records_; ++record) {
        RC_ASSERT(held.count(record) <= 1U);
        if (!stranded_.contains(record)) RC_ASSERT(held.contains(record));
      }
    }
  }

  void expect_sound_translations() {
    for (std::int64_t next = 0; next <= source().end(); ++next) {
      const auto there = *target().state.translate(source().id, SourceOffset{next});
      for (std::int64_t at = 0; at < target().end(); ++at) {
        const std::int64_t record = target().log[at];
        const auto here = std::ranges::find(source().log, record);
        if (record == marker || stranded_.contains(record)) continue;
        const bool unread = here - source().log.begin() >= next || here == source().log.end();
        if (unread) RC_ASSERT(at >= there.offset.value);
        if (!unread && there.exact) RC_ASSERT(at < there.offset.value);
      }
    }
  }

  Side& source() { return sides_.at(from_); }
  Side& target() { return sides_.at(into_); }

 private:
  offsets::Progress& progress() { return target().state.progress[source().id]; }

  bool is_crossed(SourceOffset offset) {
    const auto* runs = target().state.crossings.get(source().id);
    return runs != nullptr && std::ranges::any_of(*runs, [&](const offsets::Run& run) {
             return run.source <= offset && offset < run.source + run.count;
           });
  }

  void take_over() {
    progress().begin({.generation = progress().tenure.generation, .marker = {target().end()}}, {});
    progress().map.take_changes();
    target().log.push_back(marker);
  }

  std::array<Side, 2> sides_{Side{.id = {{{1}}}}, Side{.id = {{{2}}}}};
  std::size_t from_ = 0;
  std::size_t into_ = 1;
  std::int64_t records_ = 0;
  std::int64_t round_start_ = 0;
  std::set<std::int64_t> stranded_;
};

TEST(TurnAround, CopiesEachRecordOnceAndNeverTranslatesPastAnUnreadOneOverManyRoundTrips) {
  EXPECT_TRUE(rc::check([] {
    RoundTrips trips;
    for (std::int64_t round = below(5); round >= 0; --round) {
      trips.write(trips.source());
      trips.copy(below(2) == 0);
      trips.cut();
      trips.write(trips.target());
      if (round == 0) trips.expect_sound_translations();
      trips.reverse();
      trips.expect_each_record_once();
    }
    trips.expect_sound_translations();
  }));
}

}  // namespace
}  // namespace antipode::failover
