#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "failover/commands.h"
#include "failover/handover.h"
#include "mirror/inspect.h"
#include "mirror/rights.h"

namespace antipode::failover {
namespace {

// Adds what would make a failover of the rehearsed topics worse than the user has allowed.
void judge_readiness(const mirror::FlowStatus& status, const Request& request, const std::string& flow,
                     Report& report) {
  for (const offsets::Notice& notice : status.problems) {
    if (notice.cause != "group_diverged") report.problems.push_back(notice);  // The rehearsal has named those.
  }
  std::set<std::string_view> rehearsed;
  for (const TopicReport& topic : report.topics) rehearsed.insert(topic.name);
  std::vector<std::string> paused;
  std::vector<std::string> late;
  std::map<std::string, std::vector<std::string>> troubled;
  for (const mirror::PartitionStatus& one : status.partitions) {
    if (!rehearsed.contains(one.at.topic)) continue;
    if (!one.healthy) {
      troubled[one.problem->cause].push_back(format_as(one.at));
    } else if (one.state == "paused") {
      paused.push_back(format_as(one.at));
    } else if (!one.lag_seconds) {
      late.push_back(fmt::format("{} (unknown)", one.at));
    } else if (*one.lag_seconds * 1000 > static_cast<double>(to_ms(request.rpo))) {
      late.push_back(fmt::format("{} ({:.1f} s)", one.at, *one.lag_seconds));
    }
  }
  for (const auto& [cause, partitions] : troubled)
    report.problems.push_back({cause, "not being copied: " + listed(partitions), "`antipode status` has the way out"});
  if (!paused.empty())
    report.problems.push_back({"paused", "paused: " + listed(paused), fmt::format("`antipode resume {}`", flow)});
  if (!late.empty()) {
    report.problems.push_back({"rpo_missed",
                               fmt::format("more than {} ms behind: {}", to_ms(request.rpo), listed(late)),
                               "`antipode status --partitions` shows why"});
  }
}

void add_missing(const mirror::RightsReport& rights, std::string_view way, Report& report) {
  for (offsets::Notice notice : rights.missing) {
    notice.message = fmt::format("{}: {}", way, notice.message);
    report.problems.push_back(std::move(notice));
  }
}

// On the way back, the mirrors are read and their sources written.
Task<> try_rights(Handover& handover) {
  mirror::Flow& flow = handover.flow;
  if (flow.source_away() || handover.selection.here.empty()) co_return;
  mirror::RightsScope there;
  mirror::RightsScope back;
  for (const TopicReport& topic : handover.report.topics) {
    there.topics[topic.name] = topic.target_name;
    back.topics[topic.target_name] = topic.name;
  }
  for (const GroupReport& group : handover.report.groups) there.groups.insert(group.name);
  back.groups = there.groups;
  add_missing(co_await check_rights(flow, std::move(there)), "the way there", handover.report);

  mirror::Flow way_back(flow.environment(), handover.directions.opposite(flow).config(), {});
  const auto attached = co_await way_back.attach(mirror::Flow::Access::read);
  mirror::RightsReport rights;
  if (way_back.source_away() || way_back.target().metadata().brokers.empty()) {
    rights.missing = {attached ? notice_of(*way_back.source_away(), mirror::Side::source)
                               : notice_of(attached.error(), mirror::Side::target)};
  } else {
    rights = co_await check_rights(way_back, std::move(back));
  }
  add_missing(rights, "the way back", handover.report);
}

void append(Report& all, Report more) {
  if (all.topics.empty()) std::tie(all.from, all.to) = std::tie(more.from, more.to);
  all.topics.append_range(more.topics);
  all.partitions.append_range(more.partitions);
  all.groups.append_range(more.groups);
  all.problems.append_range(more.problems);
  all.warnings.append_range(more.warnings);
}

}  // namespace

Task<Result<Report>> drill(mirror::Directions& directions, Request request) {
  const mirror::FlowStatus status = co_await mirror::inspect(directions, {});
  const std::string& name = directions.forward().config().name;
  Report report;
  for (mirror::Flow* flow : directions.in_use()) {
    auto selection = select_topics(directions, *flow, request.topics);
    if (!selection && flow->has_journal()) co_return fail(selection.error());
    Handover handover{directions,
                      *flow,
                      selection.value_or(Selection{}),
                      {.from = flow->source().name(), .to = flow->target().name()}};
    std::vector<Uuid> moved = handover.selection.here;
    std::erase_if(moved, [&](Uuid id) { return !flow->state().is_cut(id); });
    std::erase_if(handover.selection.here, [&](Uuid id) { return flow->state().is_cut(id); });
    if (!moved.empty()) {
      handover.report.problems.push_back(
          {"not_reversed",
           fmt::format("only '{}' gets new records of {}", flow->target().name(), listed(flow->state(), moved)),
           fmt::format("`antipode reverse {} --to {}`", name, flow->source().name())});
    }
    const GroupOrder order{.from = request.latest_positions ? PositionsFrom::latest : PositionsFrom::fallback,
                           .compare_with_source = true};
    if (auto rehearsed = co_await handover.rehearse(order); !rehearsed) co_return fail(rehearsed.error());
    co_await try_rights(handover);
    append(report, std::move(handover.report));
  }
  judge_readiness(status, request, name, report);
  if (report.topics.empty() && report.problems.empty())
    report.problems.push_back({"nothing_mirrored", "the flow mirrors no topic", "see `antipode check`"});
  co_return report;
}

}  // namespace antipode::failover
