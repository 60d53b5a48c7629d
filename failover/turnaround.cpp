#include "failover/turnaround.h"

#include <algorithm>

#include "failover/unshared.h"

namespace antipode::failover {
namespace {

using offsets::Run;

// The part of a run whose source offsets are below `end`. Its count may be 0 or less.
Run before(Run run, SourceOffset end) {
  run.count = std::min(run.count, end - run.source);
  return run;
}

}  // namespace

void turn_around(const offsets::FlowState& from, const OldLog& log, offsets::FlowState& into, std::int64_t now_ms,
                 offsets::Entries& out) {
  const offsets::TopicRecord& topic = from.topics.at(log.id.topic);
  const PartitionId id{topic.target_id, log.id.partition};
  const offsets::Cut* cut = from.cuts.get(log.id);
  const offsets::Progress* old = cut != nullptr ? from.progress_of(log.id) : nullptr;
  TargetOffset resume = cut != nullptr ? cut->first_new : TargetOffset{};
  if (old != nullptr) resume = std::min(resume, old->map.first_from(log.agreed).value_or(resume));

  offsets::Progress& progress = into.progress[id];
  progress.map.cut({}, {});
  std::vector<Run> crossed;
  const std::vector<Run>* crossed_before = from.crossings.get(log.id);
  for (const Run& run : crossed_before != nullptr ? *crossed_before : std::vector<Run>()) {
    if (const Run shared = before(run, log.agreed); shared.count > 0) crossed.push_back(shared.inverted());
  }
  for (const Run& run : old != nullptr ? old->map.runs() : std::vector<Run>()) {
    const Run shared = before(run, log.agreed).inverted();
    const Run in_order = before(shared, {resume.value});
    const std::int64_t kept = std::max<std::int64_t>(0, in_order.count);
    if (kept > 0) progress.map.add(in_order);
    if (shared.count > kept) crossed.push_back({shared.source + kept, shared.target + kept, shared.count - kept});
  }

  // A mirror that was appended to a stranger's records has some that never were on the old source.
  const SourceOffset exact_from =
      topic.continues ? progress.map.first_from(TargetOffset{}).value_or(SourceOffset{resume.value}) : SourceOffset{};
  progress.checkpoint = {.target_topic = log.id.topic,
                         .source = {{resume.value}},
                         .exact_from = exact_from,
                         .first_opened_ms = from.standing(log.id.topic).since_ms,
                         .advanced_ms = now_ms};
  progress.begin({.generation = progress.tenure.generation + 1, .marker = {log.end.value - 1}}, {});
  progress.save(id, out);
  into.clear(id, out);
  const UnsharedRanges unshared = unshared_after_reverse(from, log.id, log.start, log.agreed, log.end);
  if (!unshared.empty() || into.unshared.contains(id)) out.push_back(offsets::Unshared::put(id, unshared));
  if (!crossed.empty()) {
    out.push_back(offsets::Crossings::put(id, crossed));
  } else if (into.crossings.contains(id)) {
    out.push_back(offsets::Crossings::remove(id));
  }
}

}  // namespace antipode::failover
