#include "failover/move_groups.h"

#include <fmt/format.h>

#include <ranges>

#include "failover/group_moves.h"
#include "mirror/position_history.h"
#include "mirror/source_groups.h"
#include "mirror/translate.h"
#include "protocol/error_code.h"

namespace antipode::failover {
namespace {

using State = GroupReport::State;
using Starts = std::map<std::string, GroupStart>;

class Mover {
 public:
  Mover(mirror::Flow& flow, const Selection& selection, GroupOrder order, Report& report)
      : flow_(flow),
        state_(flow.state()),
        whole_(selection.whole),
        topics_(selection.here.begin(), selection.here.end()),
        order_(order),
        report_(report),
        admin_(flow.target()) {}

  Task<Result<>> run(const KnownEnds& ends) {
    const Starts starts = co_await find_starts();
    if (starts.empty()) co_return {};
    auto listing = co_await admin_.list();
    const auto fetched = co_await admin_.fetch_patiently(std::ranges::to<std::vector>(std::views::keys(starts)));
    // A worker journals a commit before it sends it, so this finds every one that was just read.
    if (auto read = co_await flow_.journal().catch_up(); !read) co_return read;

    mirror::TopicIds mirrors;
    for (const Uuid id : topics_) {
      if (const offsets::TopicRecord* topic = state_.topics.get(id)) mirrors[topic->target_name] = topic->target_id;
    }
    for (const auto& [group, start] : starts) {
      const auto& commits = fetched.at(group);
      const mirror::OnTarget on_target{
          mirror::positions_on_target(state_, commits.value_or(cluster::Commits{}), mirrors, start.chosen),
          listing.has_members[group]};
      moves_[group] = plan_move(state_, group, start, on_target, ends);
      if (!commits) block(group, commits.error());
    }
    if (order_.commit) {
      if (auto committed = co_await commit(); !committed) co_return committed;
    }
    for (auto& [group, move] : moves_) add_to_report(std::move(move.report));
    co_return {};
  }

 private:
  Task<Starts> find_starts() {
    mirror::SourceGroups::Reading live;
    mirror::SourceGroups source(flow_);
    if ((order_.from == PositionsFrom::source || order_.compare_with_source) && !flow_.source_away()) {
      live = co_await source.read_patiently(topics_);
      if (!live.outcome) report_.problems.push_back(notice_of(live.outcome.error(), mirror::Side::source));
    }
    if (whole_) topics_.insert_range(std::views::keys(state_.homes));
    Starts starts;
    std::vector<std::string> unproved;
    for (const auto& [group, record] : state_.groups) {
      if (!flow_.config().groups.choose(group).chosen()) continue;
      const bool latest = order_.from != PositionsFrom::fallback;
      const GroupStart& start = starts[group] = journalled_start(state_, group, topics_, latest);
      if (!latest && !start.chosen.empty() && !mirror::fallback_of(state_, group).proved) unproved.push_back(group);
    }
    for (const auto& [group, positions] : live.groups) {
      if (positions) see_live(starts[group], *positions);
    }
    std::erase_if(starts, [](const auto& start) { return start.second.chosen.empty(); });
    warn(unproved, "the mirror never caught up while these groups were watched, so they resume where first seen");
    if (order_.from == PositionsFrom::source) {
      const auto stays = [&](const std::string& group) { return starts.contains(group); };
      warn(std::ranges::to<std::vector>(std::views::filter(live.with_members, stays)),
           "these groups still have members on the source, and will read again what they read there from now on");
    }
    co_return starts;
  }

  void see_live(GroupStart& start, const offsets::SourcePositions& positions) const {
    for (const auto& [id, position] : positions) {
      if (!topics_.contains(id.topic)) continue;
      start.latest[id] = position;
      if (order_.from == PositionsFrom::source) start.chosen[id] = position;
    }
  }

  void warn(const std::vector<std::string>& groups, std::string_view text) {
    if (!groups.empty()) report_.warnings.push_back(fmt::format("{}: {}", text, listed(groups)));
  }

  Task<Result<>> commit() {
    offsets::Entries claims;
    std::map<std::string, cluster::Commits> commits;
    for (auto& [group, move] : moves_) {
      if (move.commits.empty()) continue;
      claims.push_back(offsets::Claims::put({group, flow_.loop().wall_ms()}, move.claim));
      commits[group] = std::move(move.commits);
    }
    if (auto written = co_await record(flow_, std::move(claims)); !written) co_return written;
    for (const auto& [group, result] : co_await admin_.commit_patiently(std::move(commits))) {
      if (!result) block(group, result.error());
      report_.changed = report_.changed || result.has_value();
    }
    co_return {};
  }

  void block(const std::string& group, const Error& error) {
    GroupMove& move = moves_.at(group);
    const bool joined = error.code == std::to_underlying(protocol::ErrorCode::unknown_member_id);
    move.commits.clear();
    move.report.state = State::blocked;
    move.report.reason = joined ? "it has members on the target" : error.what;
  }

  void add_to_report(GroupReport group) {
    if (group.state == State::diverged || group.state == State::blocked) {
      report_.problems.push_back(
          {.cause = group.state == State::diverged ? "group_diverged" : "group_blocked",
           .message = fmt::format("group '{}' cannot be moved: {}", group.name, group.reason),
           .fix =
               fmt::format("stop it on '{}'; if it has positions of its own there, give them up with `antipode resume "
                           "{} --group {}`; then run this again",
                           flow_.target().name(), flow_.config().name, group.name)});
    }
    report_.groups.push_back(std::move(group));
  }

  mirror::Flow& flow_;
  const offsets::FlowState& state_;
  bool whole_;
  std::set<Uuid> topics_;
  GroupOrder order_;
  Report& report_;
  cluster::GroupAdmin admin_;
  std::map<std::string, GroupMove> moves_;
};

}  // namespace

Task<Result<>> move_groups(mirror::Flow& flow, const Selection& selection, GroupOrder order, const KnownEnds& ends,
                           Report& report) {
  co_await mirror::learn_log_starts(flow, partitions_of(flow.state(), selection.here));
  co_return co_await Mover(flow, selection, order, report).run(ends);
}

}  // namespace antipode::failover
