#include "mirror/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "mirror/notices.h"

namespace antipode::mirror {
namespace {

using offsets::GroupRecord;

// A partition that has records to copy, and has not advanced for this long, is stalled.
constexpr std::int64_t stall_ms = 30'000;

double seconds_between(std::int64_t earlier_ms, std::int64_t later_ms) {
  return static_cast<double>(std::max<std::int64_t>(0, later_ms - earlier_ms)) / 1000;
}

struct Judge {
  const config::Flow& flow;
  const offsets::FlowState& state;
  const Observations& seen;

  [[nodiscard]] std::int64_t behind_since_ms(PartitionId id, const offsets::Progress& progress) const {
    const offsets::SourceEnd* stored = state.ends.get(id);
    if (stored == nullptr || !seen.report) return progress.checkpoint.first_opened_ms;
    return std::max(progress.checkpoint.first_opened_ms,
                    stored->behind_since_ms != 0 ? stored->behind_since_ms : seen.report->surveyed_ms);
  }

  // Sets the problem of a partition that is behind for no reason that the worker knows of.
  void explain_wait(PartitionId id, const offsets::Progress& progress, PartitionStatus& status) const {
    const std::int64_t idle_ms = seen.now_ms - std::max(progress.checkpoint.advanced_ms, behind_since_ms(id, progress));
    const bool stalled = seen.worker_alive && idle_ms > stall_ms;
    if (const SourceOffset stable_end = seen.ends.at(id).stable_end; progress.checkpoint.source.offset >= stable_end) {
      status.problem = {"open_transaction",
                        fmt::format("a transaction on the source is open from offset {}", stable_end),
                        "copying goes on when it ends; kafka-transactions.sh find-hanging shows one that never will"};
    } else if (stalled) {
      status.problem = {"stalled", fmt::format("nothing was copied for {} s", idle_ms / 1000), "see the daemon's log"};
    }
    status.healthy = !stalled;
  }

  [[nodiscard]] PartitionStatus partition(PartitionId id, const offsets::TopicRecord& topic) const {
    PartitionStatus status{.at = {topic.name, id.partition}};
    status.state = state.paused(status.at) ? "paused" : "copying";
    const offsets::Progress* progress = state.progress_of(id);
    if (progress != nullptr) status.source_position = progress->checkpoint.source.offset.value;
    if (const auto ends = seen.ends.find(id); ends != seen.ends.end()) status.source_end = ends->second.end.value;
    if (status.source_position && status.source_end) {
      status.lag_records = std::max<std::int64_t>(0, *status.source_end - *status.source_position);
      status.lag_seconds = *status.lag_records == 0 ? 0 : seconds_between(behind_since_ms(id, *progress), seen.now_ms);
    }

    if (const offsets::Problem* problem = state.problems.get(id);
        problem != nullptr && state.remedy_for(id, *problem) == nullptr) {
      status.state = "parked";
      status.problem = notice_of(*problem, flow.name, status.at);
      status.healthy = false;
    } else if (const auto trouble = seen.troubles.find(id); trouble != seen.troubles.end()) {
      status.problem = trouble->second;
      status.healthy = false;
    } else if (status.state == "copying" && status.lag_records > 0) {
      explain_wait(id, *progress, status);
    }
    return status;
  }

  // Local logs keep the source's offsets unless a remedy has made that impossible.
  void warn_of_shift(PartitionId id, const TopicPartition& at, FlowStatus& status) const {
    const offsets::Progress* progress = flow.target.local ? state.progress_of(id) : nullptr;
    if (progress == nullptr) return;
    const std::int64_t shift = progress->checkpoint.target_end.value - progress->checkpoint.source.offset.value;
    if (shift == 0) return;
    status.warnings.push_back(fmt::format(
        "{} is mirrored {} offsets above the source's, so stored positions need `antipode translate`", at, shift));
  }

  void add_topic(Uuid topic_id, const offsets::TopicRecord& topic, FlowStatus& status) const {
    const bool deleted = seen.deleted_topics.contains(topic_id);
    bool all_paused = true;
    for (PartitionId id{topic_id}; id.partition < topic.partitions; ++id.partition) {
      PartitionStatus one = partition(id, topic);
      warn_of_shift(id, one.at, status);
      all_paused = all_paused && state.paused(one.at);
      for (const auto& [key, incident] : state.incidents.under(id)) status.incidents.push_back({one.at, incident});
      if (!deleted || one.state == "parked") status.partitions.push_back(std::move(one));
    }
    status.topics.push_back({topic.name, topic.target_name, all_paused ? "paused" : "mirroring", deleted});
  }

  void add_group(const std::string& name, const GroupRecord& record, FlowStatus& status) const {
    static constexpr std::array<std::string_view, 5> states{"exact", "behind", "moved", "diverged", "skipped"};
    GroupStatus& group =
        status.groups.emplace_back(name, states.at(std::to_underlying(record.state) % states.size()), record.reason);
    if (seen.report && seen.report->groups_synced_ms != 0) {
      group.synced_seconds_ago = seconds_between(seen.report->groups_synced_ms, seen.now_ms);
    }
    for (const auto& [id, range] : record.missed) {
      if (const auto* topic = state.topics.get(id.topic)) group.missed.push_back({{topic->name, id.partition}, range});
    }
    if (record.state != GroupRecord::State::diverged) return;
    status.problems.push_back({"group_diverged", fmt::format("group '{}' has diverged: {}", name, record.reason),
                               fmt::format("to keep the source's position, stop it on the target and run `antipode "
                                           "resume {} --group {}`; to keep the target's, delete it on the source",
                                           flow.name, name)});
  }

  void add_totals(FlowStatus& status) const {
    if (std::ranges::all_of(status.partitions, [](const auto& one) { return one.lag_records.has_value(); }) &&
        (!status.partitions.empty() || status.problems.empty())) {
      status.lag_records = 0;
      status.lag_seconds = 0;
      for (const PartitionStatus& one : status.partitions) {
        *status.lag_records += *one.lag_records;
        status.lag_seconds = std::max(status.lag_seconds, one.lag_seconds);
      }
    }
    if (!seen.worker_alive || !seen.report) return;
    status.records_per_second = seen.report->records_per_second;
    const std::int64_t gain = seen.report->records_per_second - seen.report->source_records_per_second;
    if (status.lag_records == 0) {
      status.catch_up_seconds = 0;
    } else if (status.lag_records && gain > 0) {
      status.catch_up_seconds = static_cast<double>(*status.lag_records) / static_cast<double>(gain);
    }
  }
};

}  // namespace

FlowStatus judge(const config::Flow& flow, const offsets::FlowState& state, const Observations& seen) {
  const Judge judge{flow, state, seen};
  FlowStatus status{.worker_alive = seen.worker_alive, .problems = seen.problems, .warnings = seen.warnings};
  if (!seen.worker_alive)
    status.problems.push_back({"no_worker", "no daemon is running this flow", "start `antipode run`"});

  std::map<std::string_view, Uuid> by_name;
  for (const auto& [id, topic] : state.topics) {
    if (flow.topics.choose(topic.name).chosen()) by_name[topic.name] = id;
  }
  for (const auto& [name, id] : by_name) judge.add_topic(id, state.topics.at(id), status);
  for (const auto& [name, record] : state.groups) {
    if (record.gone_since_ms == 0 && flow.groups.choose(name).chosen()) judge.add_group(name, record, status);
  }
  judge.add_totals(status);
  status.healthy = status.problems.empty() && std::ranges::all_of(status.partitions, &PartitionStatus::healthy);
  return status;
}

}  // namespace antipode::mirror
