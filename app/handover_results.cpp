#include "app/handover_results.h"

#include <fmt/chrono.h>

#include <array>
#include <chrono>

#include "app/json_parts.h"
#include "app/text_parts.h"

namespace antipode::app {
namespace {

using failover::GroupReport;

constexpr std::size_t rows_shown = 40;

Json partition_json(const failover::PartitionReport& partition) {
  const auto as_time = [](std::int64_t ms) {
    return fmt::format("{:%FT%T}Z", std::chrono::sys_time<std::chrono::milliseconds>(std::chrono::milliseconds(ms)));
  };
  const auto not_arrived = partition.source_end.and_then([&](std::int64_t end) {
    return partition.source_position.transform([&](std::int64_t position) { return end - position; });
  });
  return {{"topic", partition.at.topic},
          {"partition", partition.at.partition},
          {"state", partition.state},
          {"source_position", or_null(partition.source_position)},
          {"target_offset", or_null(partition.target_offset)},
          {"source_end", or_null(partition.source_end)},
          {"not_arrived", or_null(not_arrived)},
          {"as_of", or_null(partition.as_of_ms.transform(as_time))}};
}

Json position_json(const GroupReport::Position& position) {
  return {{"topic", position.at.topic},
          {"partition", position.at.partition},
          {"offset", position.offset},
          {"exact", position.exact},
          {"source_offset", position.source.value},
          {"latest_source_offset", position.latest.value},
          {"rereads", position.rereads},
          {"misses", position.misses}};
}

Json group_json(const GroupReport& group) {
  static constexpr std::array states{"moved", "already_moved", "diverged", "blocked"};
  std::int64_t rereads = 0;
  std::int64_t misses = 0;
  for (const GroupReport::Position& position : group.positions) {
    rereads += position.rereads;
    misses += position.misses;
  }
  return {{"name", group.name},
          {"state", states.at(std::to_underlying(group.state))},
          {"reason", group.reason.empty() ? Json() : Json(group.reason)},
          {"rereads", rereads},
          {"misses", misses},
          {"positions", list_of(group.positions, position_json)}};
}

Json stranded_json(const failover::StrandedReport& stranded) {
  return {{"topic", stranded.at.topic}, {"partition", stranded.at.partition}, {"from", stranded.from.value},
          {"to", stranded.to.value},    {"records", stranded.records},        {"saved_to", or_null(stranded.saved_to)}};
}

std::string headline(const Json& result) {
  const std::string topics = counted(result["topics"].size(), "topic");
  const std::string from = show(result["from"]);
  const std::string to = show(result["to"]);
  if (result["command"] == "drill")
    return fmt::format("a failover of {} from {} to {} is {}", topics, from, to,
                       result["ok"] == true ? "ready" : "NOT READY");
  if (result["changed"] == false)
    return result["ok"] == true ? "nothing to do; it is already so" : "nothing has changed";
  const bool planned = result["dry_run"] == true;
  if (result["command"] == "reverse")
    return fmt::format("{} {} from {} to {}", planned ? "would mirror" : "now mirroring", topics, from, to);
  return fmt::format("{} {} {} from {}", to, planned ? "would take over" : "has taken over", topics, from);
}

// A long list keeps only the rows that `matters` chooses, and only the first of those.
std::string short_table(Row heading, const Json& items, auto matters, auto to_row) {
  Json shown = Json::array();
  for (const Json& item : items) {
    if (shown.size() < rows_shown && (items.size() <= rows_shown || matters(item))) shown.push_back(item);
  }
  const std::string text = table(std::move(heading), shown, to_row);
  return shown.size() == items.size() ? text
                                      : fmt::format("{}  {} of {} shown; --json has them all\n",
                                                    text.empty() ? "\n" : text, shown.size(), items.size());
}

std::string partitions_text(const Json& partitions) {
  const auto matters = [](const Json& one) {
    return one["not_arrived"] != 0 || (one["state"] != "cut" && one["state"] != "ready");
  };
  return short_table(
      {"PARTITION", "STATE", "ARRIVED BEFORE", "NOT ARRIVED", "AS OF"}, partitions, matters, [](const Json& one) {
        std::string missing = show(one["not_arrived"]);
        if (one["not_arrived"].is_number() && one["not_arrived"] != 0)
          missing += fmt::format(" ({}-{})", show(one["source_position"]), one["source_end"].get<std::int64_t>() - 1);
        return Row{place(one), show(one["state"]), show(one["source_position"]), missing, show(one["as_of"])};
      });
}

std::string resumes_at(const Json& positions) {
  constexpr std::size_t positions_shown = 4;
  std::string text;
  for (std::size_t i = 0; i < std::min(positions.size(), positions_shown); ++i)
    text += fmt::format("{}{} {}", i > 0 ? ", " : "", place(positions[i]), show(positions[i]["offset"]));
  return positions.size() <= positions_shown ? text
                                             : fmt::format("{} and {} more", text, positions.size() - positions_shown);
}

std::string groups_text(const Json& groups, bool planned) {
  const auto matters = [](const Json& group) {
    return group["state"] != "moved" || group["rereads"] != 0 || group["misses"] != 0;
  };
  return short_table({"GROUP", "STATE", "RE-READS", "MISSES", "RESUMES AT"}, groups, matters, [&](const Json& group) {
    return Row{show(group["name"]), planned && group["state"] == "moved" ? "would move" : show(group["state"]),
               show(group["rereads"]), show(group["misses"]), resumes_at(group["positions"])};
  });
}

std::string stranded_text(const Json& stranded) {
  return short_table(
      {"STRANDED IN", "OFFSETS", "RECORDS", "SAVED TO"}, stranded, [](const Json&) { return true; },
      [](const Json& one) {
        return Row{place(one), fmt::format("{}-{}", show(one["from"]), one["to"].get<std::int64_t>() - 1),
                   show(one["records"]), one["saved_to"].is_null() ? "-" : show(one["saved_to"])};
      });
}

}  // namespace

Json to_json(const std::string& flow, std::string_view command, bool dry_run, const failover::Report& report) {
  return {{"flow", flow},
          {"command", command},
          {"from", report.from},
          {"to", report.to},
          {"dry_run", dry_run},
          {"changed", report.changed},
          {"ok", report.problems.empty()},
          {"topics", list_of(report.topics,
                             [](const failover::TopicReport& topic) {
                               return Json{
                                   {"name", topic.name}, {"target_topic", topic.target_name}, {"phase", topic.phase}};
                             })},
          {"partitions", list_of(report.partitions, partition_json)},
          {"groups", list_of(report.groups, group_json)},
          {"stranded", list_of(report.stranded, stranded_json)},
          {"problems", list_of(report.problems)},
          {"warnings", report.warnings}};
}

std::string handover_text(const Json& result) {
  const std::string problems = problems_text(result);
  return fmt::format("{}: {}\n", show(result["flow"]), headline(result)) + partitions_text(result["partitions"]) +
         groups_text(result["groups"], result["dry_run"] == true) + stranded_text(result["stranded"]) +
         (problems.empty() ? "" : "\n" + problems);
}

}  // namespace antipode::app
