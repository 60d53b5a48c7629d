#include "mirror/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "mirror/notices.h"

namespace antipode::mirror {
namespace {

using offsets::GroupRecord;
using offsets::Standing;

// A partition that has records to copy, and has not advanced for this long, is stalled.
constexpr std::int64_t stall_ms = 30'000;

double seconds_between(std::int64_t earlier_ms, std::int64_t later_ms) {
  return static_cast<double>(std::max<std::int64_t>(0, later_ms - earlier_ms)) / 1000;
}

template <class T>
void add_once(std::vector<T>& items, std::type_identity_t<T> item) {
  if (!std::ranges::contains(items, item)) items.push_back(std::move(item));
}

// Sets what follows from the partitions and the problems.
void add_totals(FlowStatus& status) {
  status.healthy = status.problems.empty() && std::ranges::all_of(status.partitions, &PartitionStatus::healthy);
  const bool known = !status.partitions.empty() || status.problems.empty();
  status.lag_records = known ? std::optional<std::int64_t>(0) : std::nullopt;
  status.lag_seconds = known ? std::optional<double>(0) : std::nullopt;
  for (const PartitionStatus& one : status.partitions) {
    status.lag_records =
        status.lag_records && one.lag_records ? std::optional(*status.lag_records + *one.lag_records) : std::nullopt;
    status.lag_seconds =
        status.lag_seconds && one.lag_seconds ? std::max(status.lag_seconds, one.lag_seconds) : std::nullopt;
  }
}

// A `reverse` that was cut short has left the topic in both directions.
void drop_overruled(FlowStatus& status, const FlowStatus& opposite) {
  std::map<std::string_view, std::int64_t> generations;
  for (const TopicStatus& topic : opposite.topics) generations[topic.target_name] = topic.generation;
  std::set<std::string> dropped;
  for (const TopicStatus& topic : status.topics) {
    const auto there = generations.find(topic.name);
    if (there != generations.end() && there->second > topic.generation) dropped.insert(topic.name);
  }
  std::erase_if(status.topics, [&](const TopicStatus& topic) { return dropped.contains(topic.name); });
  std::erase_if(status.partitions, [&](const PartitionStatus& one) { return dropped.contains(one.at.topic); });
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

  [[nodiscard]] PartitionStatus cut_partition(PartitionId id, const offsets::TopicRecord& topic) const {
    PartitionStatus status{.at = {topic.name, id.partition}, .state = "promoted"};
    const offsets::Cut* cut = state.cuts.get(id);
    if (cut != nullptr) status.source_position = cut->source.offset.value;
    if (const auto ends = seen.ends.find(id); ends != seen.ends.end()) status.source_end = ends->second.end.value;
    if (!status.source_position || !status.source_end) return status;
    status.lag_records = std::max<std::int64_t>(0, *status.source_end - *status.source_position);
    if (status.lag_records == 0) {
      status.lag_seconds = 0;
      return status;
    }
    status.healthy = false;
    status.problem = {
        "past_cut",
        fmt::format("offsets {}-{} on '{}' lie past the cut, and are not on '{}'", *status.source_position,
                    *status.source_end - 1, flow.source.name, flow.target.name),
        fmt::format("stop whatever still writes there, then run `antipode reverse {} --to {} --stranded save`",
                    flow.name, flow.source.name)};
    return status;
  }

  [[nodiscard]] PartitionStatus partition(PartitionId id, const offsets::TopicRecord& topic) const {
    if (state.standing(id.topic).cut()) return cut_partition(id, topic);
    PartitionStatus status{.at = {topic.name, id.partition}};
    status.state = state.paused(status.at) || !state.running(id.topic) ? "paused" : "copying";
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
    if (progress == nullptr || !state.running(id.topic)) return;
    const std::int64_t shift = progress->checkpoint.target_end.value - progress->checkpoint.source.offset.value;
    if (shift == 0) return;
    status.warnings.push_back(fmt::format(
        "{} is mirrored {} offsets above the source's, so stored positions need `antipode translate`", at, shift));
  }

  void add_topic(Uuid topic_id, const offsets::TopicRecord& topic, FlowStatus& status) const {
    const bool deleted = seen.deleted_topics.contains(topic_id);
    const Standing standing = state.standing(topic_id);
    bool all_paused = true;
    for (PartitionId id{topic_id}; id.partition < topic.partitions; ++id.partition) {
      PartitionStatus one = partition(id, topic);
      warn_of_shift(id, one.at, status);
      all_paused = all_paused && (state.paused(one.at) || standing.intended());
      for (const auto& [key, incident] : state.incidents.under(id)) status.incidents.push_back({one.at, incident});
      if (!deleted || one.state == "parked") status.partitions.push_back(std::move(one));
    }
    std::string_view phase = all_paused ? "paused" : "mirroring";
    if (standing.cut()) phase = standing.phase == Standing::Phase::promoted ? "promoted" : "failed_over";
    status.topics.push_back({topic.name, topic.target_name, phase, deleted, flow.backward, standing.generation});
    note_unfinished(standing, status);
  }

  void note_unfinished(const Standing& standing, FlowStatus& status) const {
    if (standing.running() || standing.finished) return;
    const bool planned = standing.phase == Standing::Phase::promoting || standing.phase == Standing::Phase::promoted;
    const std::string command =
        fmt::format("`antipode {} {} --to {}`", planned ? "promote" : "failover", flow.name, flow.target.name);
    if (standing.intended()) {
      add_once(status.problems, {"move_unfinished", "a command has stopped the mirror, and has not recorded its cut",
                                 fmt::format("unless it is still running, run {} again", command)});
    } else {
      add_once(status.warnings, fmt::format("not every group has been moved; {} names them and tries again", command));
    }
  }

  void add_group(const std::string& name, const GroupRecord& record, FlowStatus& status) const {
    static constexpr std::array<std::string_view, 5> states{"exact", "behind", "moved", "diverged", "skipped"};
    const auto stands = [&](bool (Standing::*so)() const) {
      return [&, so](const auto& position) { return (state.standing(position.first.topic).*so)(); };
    };
    if (!record.positions.empty() && std::ranges::none_of(record.positions, stands(&Standing::running))) {
      if (std::ranges::all_of(record.positions, stands(&Standing::reversed))) return;
      status.groups.emplace_back(name, "moved", fmt::format("its topics have moved to '{}'", flow.target.name));
      return;
    }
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

  void add_rates(FlowStatus& status) const {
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
  if (state.all_ended()) {
    std::erase_if(status.problems, [](const offsets::Notice& notice) { return notice.cause == "source_unreachable"; });
    status.warnings = {fmt::format("'{}' has the only copy of new records, until `antipode reverse {} --to {}`",
                                   flow.target.name, flow.name, flow.source.name)};
  }
  if (!seen.worker_alive)
    status.problems.push_back({"no_worker", "no daemon is running this flow", "start `antipode run`"});

  std::map<std::string_view, Uuid> by_name;
  for (const auto& [id, topic] : state.topics) {
    if (flow.choose_topic(topic.name).chosen() && !state.standing(id).reversed()) by_name[topic.name] = id;
  }
  for (const auto& [name, id] : by_name) judge.add_topic(id, state.topics.at(id), status);
  for (const auto& [name, record] : state.groups) {
    if (record.gone_since_ms == 0 && flow.groups.choose(name).chosen()) judge.add_group(name, record, status);
  }
  add_totals(status);
  judge.add_rates(status);
  return status;
}

FlowStatus combine(FlowStatus forward, FlowStatus backward) {
  drop_overruled(forward, backward);
  drop_overruled(backward, forward);
  FlowStatus& all = forward.topics.empty() && !backward.topics.empty() ? backward : forward;
  if (&all == &forward && !backward.topics.empty()) {
    all.worker_alive = all.worker_alive && backward.worker_alive;
    if (all.records_per_second && backward.records_per_second) *all.records_per_second += *backward.records_per_second;
    all.catch_up_seconds = backward.catch_up_seconds && all.catch_up_seconds
                               ? std::max(all.catch_up_seconds, backward.catch_up_seconds)
                               : std::nullopt;
    for (offsets::Notice& notice : backward.problems) add_once(all.problems, std::move(notice));
    all.warnings.append_range(backward.warnings);
    all.topics.append_range(backward.topics);
    all.partitions.append_range(backward.partitions);
    all.groups.append_range(backward.groups);
    all.incidents.append_range(backward.incidents);
  }
  add_totals(all);
  return std::move(all);
}

}  // namespace antipode::mirror
