#include "failover/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "cluster/logs.h"
#include "failover/pair_reader.h"
#include "failover/verify_survey.h"

namespace antipode::failover {
namespace {

using mirror::Flow;

// These bound the memory. A partition queues a few MB, and a compacted one remembers keys as well.
constexpr int partitions_at_once = 32;
constexpr int compacted_at_once = 4;
// The cleaner may remove a key's later record while we look for it, in favour of a still later one.
constexpr int most_further_looks = 5;
constexpr Duration progress_period = 200ms;

// Compares the partitions of one direction.
class Verifier {
 public:
  Verifier(Flow& flow, Flow& opposite, std::vector<Assignment> assignments)
      : flow_(flow), assignments_(std::move(assignments)), reader_(flow, opposite) {
    for (Assignment& assignment : assignments_) {
      if (assignment.plans.empty()) continue;
      const auto& logs = assignment.plans.front().logs;
      (logs.source.compacted || logs.target.compacted ? compacted_ : plain_).push_back(&assignment);
      for (const ComparisonPlan& plan : assignment.plans) expect(plan.read);
    }
  }

  void start(TaskGroup& tasks) {
    for (int i = 0; i < partitions_at_once; ++i) tasks.spawn(work_through(plain_));
    for (int i = 0; i < compacted_at_once; ++i) tasks.spawn(work_through(compacted_));
  }

  [[nodiscard]] std::int64_t passed() const { return reader_.passed(); }
  [[nodiscard]] std::int64_t expected() const { return expected_; }
  [[nodiscard]] std::vector<Assignment>& assignments() { return assignments_; }

 private:
  void expect(const BySide<OffsetRange>& read) {
    for (const Side side : both_sides) expected_ += std::max<std::int64_t>(0, read[side].to - read[side].from);
  }

  Task<> work_through(std::deque<Assignment*>& waiting) {
    while (!waiting.empty()) {
      auto& [verdict, plans] = *waiting.front();
      waiting.pop_front();
      while (!plans.empty() && !verdict.unreadable) {
        Comparison comparison(std::move(plans.back()), verdict.findings);
        plans.pop_back();
        if (auto read = co_await feed(comparison, verdict.place); !read) {
          verdict.unreadable = std::move(read.error());
          break;
        }
        for (ComparisonPlan& further : comparison.conclude()) expect(plans.emplace_back(std::move(further)).read);
      }
    }
  }

  Task<Result<>> feed(Comparison& comparison, const BySide<cluster::Place>& places) {
    for (int looks = 0;; ++looks) {
      if (auto read = co_await reader_.read(comparison, places); !read) co_return read;
      if (looks == most_further_looks) co_return {};
      BySide<std::int64_t> ends;
      for (const Side side : both_sides) {
        if (!comparison.in_doubt(side)) continue;
        const auto end = co_await list_offsets(side == Side::source ? flow_.source() : flow_.target(),
                                               std::span(&places[side], 1), cluster::OffsetQuery::stable_end());
        if (!end.front()) co_return fail(end.front().error());
        ends[side] = *end.front();
      }
      comparison.look_further(ends);
      const BySide unread{comparison.unread(Side::source), comparison.unread(Side::target)};
      if (unread.source.empty() && unread.target.empty()) co_return {};
      expect(unread);
    }
  }

  Flow& flow_;
  std::vector<Assignment> assignments_;
  std::deque<Assignment*> plain_;
  std::deque<Assignment*> compacted_;
  std::int64_t expected_ = 0;
  PairReader reader_;
};

Task<Result<>> attach_both(mirror::Directions& directions) {
  Flow& forward = directions.forward();
  for (Flow* flow : {&forward, &directions.backward()}) {
    if (auto attached = co_await flow->attach(Flow::Access::read); !attached) co_return attached;
    if (flow->source_away()) co_return fail(flow->source_away()->what, "`verify` needs both clusters");
  }
  if (forward.has_journal()) co_return {};
  co_return fail(fmt::format("flow '{}' has no journal, so it has never run", forward.config().name),
                 "start `antipode run`");
}

Result<> check_topics(const std::string& flow, const std::vector<std::string>& names, std::deque<Verifier>& verifiers) {
  for (const std::string& name : names) {
    const auto has_name = [&](const Assignment& one) {
      return one.verdict.place.source.topic == name || one.verdict.place.target.topic == name;
    };
    if (std::ranges::none_of(verifiers,
                             [&](Verifier& one) { return std::ranges::any_of(one.assignments(), has_name); }))
      return fail(fmt::format("flow '{}' mirrors no topic '{}'", flow, name), "`antipode check` lists its topics");
  }
  return {};
}

double share_done(const std::deque<Verifier>& verifiers) {
  double passed = 0;
  double expected = 0;
  for (const Verifier& verifier : verifiers) {
    passed += static_cast<double>(verifier.passed());
    expected += static_cast<double>(verifier.expected());
  }
  return passed / std::max(expected, 1.0);
}

}  // namespace

Task<Result<Verdict>> verify(mirror::Directions& directions, VerifyRequest request) {
  if (auto attached = co_await attach_both(directions); !attached) co_return fail(attached.error());
  Verdict verdict;
  std::deque<Verifier> verifiers;
  for (Flow* flow : directions.in_use()) {
    auto assignments = co_await survey_for_verify(directions, *flow, request, verdict.warnings);
    if (!assignments) co_return fail(assignments.error());
    verifiers.emplace_back(*flow, directions.opposite(*flow), std::move(*assignments));
  }
  if (auto known = check_topics(directions.forward().config().name, request.topics, verifiers); !known)
    co_return fail(known.error());

  TaskGroup tasks(directions.forward().loop());
  for (Verifier& verifier : verifiers) verifier.start(tasks);
  while (!co_await tasks.join_for(progress_period)) request.on_progress(share_done(verifiers));
  for (Verifier& verifier : verifiers) {
    for (Assignment& assignment : verifier.assignments()) verdict.partitions.push_back(std::move(assignment.verdict));
  }
  if (verdict.partitions.empty()) verdict.warnings.emplace_back("the flow has no topics to compare");
  co_return verdict;
}

}  // namespace antipode::failover
