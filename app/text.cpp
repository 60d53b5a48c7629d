#include "app/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "app/rights_output.h"
#include "app/text_parts.h"

namespace antipode::app {
namespace {

constexpr std::size_t problems_shown = 10;

Row partition_row(const Json& partition) {
  return {place(partition),
          show(partition["state"]),
          show(partition["source_position"]),
          show(partition["source_end"]),
          show(partition["lag_records"]),
          show(partition["lag_seconds"]),
          partition["problem"].is_null() ? "" : show(partition["problem"]["cause"])};
}

Row group_row(const Json& group) {
  std::string note = group["reason"].is_null() ? "" : show(group["reason"]);
  for (const Json& missed : group["missed"]) {
    note += fmt::format("; misses {} {}-{}", place(missed), show(missed["from"]), missed["to"].get<std::int64_t>() - 1);
  }
  return {show(group["name"]), show(group["state"]), show(group["synced_seconds_ago"]), note};
}

// How many topics are in each phase but the usual one, and how many go the other way.
std::string phases_text(const Json& flow) {
  std::map<std::string, std::size_t> counts;
  for (const Json& topic : flow["topics"]) {
    if (topic["phase"] == "paused") {
      ++counts["paused"];
    } else if (topic["phase"] == "promoted" || topic["phase"] == "failed_over") {
      ++counts[fmt::format("{} to {}", topic["phase"] == "promoted" ? "promoted" : "failed over",
                           show(topic["target"]))];
    } else if (topic.value("target", flow["target"]) != flow["target"]) {
      ++counts["reversed"];
    }
  }
  std::string text;
  for (const auto& [phase, count] : counts) text += fmt::format(", {} {}", count, phase);
  return text;
}

std::string flow_status_text(const Json& flow) {
  std::string text = fmt::format("{}: {} -> {}, {}; {}{}\n", show(flow["name"]), show(flow["source"]),
                                 show(flow["target"]), flow["healthy"] == true ? "healthy" : "NOT HEALTHY",
                                 counted(flow["topics"].size(), "topic"), phases_text(flow));
  text += flow["lag_records"].is_null()
              ? "  lag unknown"
              : fmt::format("  lag {}, {} s", counted(flow["lag_records"], "record"), show(flow["lag_seconds"]));
  if (!flow["records_per_second"].is_null())
    text += fmt::format("; copying {} records/s", show(flow["records_per_second"]));
  if (flow["catch_up_seconds"].is_number() && flow["lag_records"] != 0) {
    text += fmt::format("; caught up in {} s", show(flow["catch_up_seconds"]));
  }
  text += '\n' + problems_text(flow);

  const Json& troubled = flow["partition_problems"];
  for (std::size_t i = 0; i < std::min(troubled.size(), problems_shown); ++i) {
    text += notice_text(fmt::format("{} {}, ", place(troubled[i]),
                                    troubled[i]["state"] == "copying" ? "waiting" : show(troubled[i]["state"])),
                        troubled[i]["problem"]);
  }
  if (troubled.size() > problems_shown)
    text += fmt::format("  and {}: see --partitions\n", counted(troubled.size() - problems_shown, "more partition"));
  for (const Json& incident : flow["incidents"])
    text += fmt::format("  {} earlier: {}\n", place(incident), show(incident["message"]));
  text += table({"PARTITION", "STATE", "POSITION", "END", "LAG", "LAG (s)", "PROBLEM"},
                flow.value("partitions", Json()), partition_row);
  return text + table({"GROUP", "STATE", "SYNCED (s ago)", "NOTE"}, flow.value("groups", Json()), group_row);
}

std::string flow_check_text(const Json& flow) {
  return fmt::format("{}: {} -> {}\n  guarantee: {}\n", show(flow["name"]), show(flow["source"]), show(flow["target"]),
                     show(flow["guarantee"])) +
         problems_text(flow) +
         table({"TOPIC", "MIRROR", "WHY"}, flow["topics"],
               [](const Json& topic) {
                 return Row{show(topic["name"]), topic["mirrored"] == true ? show(topic["target_topic"]) : "-",
                            show(topic["reason"])};
               }) +
         table({"GROUP", "FOLLOWS", "WHY"}, flow["groups"],
               [](const Json& group) {
                 return Row{show(group["name"]), group["synced"] == true ? "yes" : "no", show(group["reason"])};
               }) +
         rights_text(flow);
}

std::string local_text(const Json& node) {
  const std::string state = node["serving"] == true
                                ? fmt::format("serving {} with {}", counted(node["topics"], "topic"),
                                              counted(node["partitions"], "partition"))
                                : "not running; `antipode run` serves them";
  return fmt::format("local logs {} at {}: {}\n", show(node["name"]), show(node["address"]), state);
}

std::string each_flow(const Json& result, std::string (*describe)(const Json&)) {
  std::string text = result.contains("local") ? local_text(result["local"]) : "";
  for (const Json& flow : result["flows"]) text += (text.empty() ? "" : "\n") + describe(flow);
  return text;
}

}  // namespace

std::string status_text(const Json& result) { return each_flow(result, flow_status_text); }

std::string check_text(const Json& result) {
  return each_flow(result, flow_check_text) +
         (result["ok"] == true ? "\nNo problems found.\n" : "\nThere are problems.\n");
}

std::string offset_text(const Json& result) {
  return fmt::format("{} {} ({})\n", place(result), show(result["offset"]),
                     result["exact"] == true ? "exact" : "not exact");
}

std::string group_text(const Json& result) {
  return fmt::format("{}: {}\n", show(result["group"]), result["committed"] == true ? "committed" : "not committed") +
         table({"PARTITION", "FROM", "TO", "EXACT"}, result["positions"], [](const Json& position) {
           return Row{place(position), show(position["source_offset"]), show(position["offset"]),
                      position["exact"] == true ? "yes" : "no"};
         });
}

std::string checkpoint_text(const Json& result) {
  const auto row = [](const Json& position) {
    return Row{place(position), show(position["from_offset"]), show(position["offset"]),
               position["exact"] == true ? "yes" : "no"};
  };
  return fmt::format("{} resumes on {}\n", show(result["out"]), show(result["cluster"])) +
         table({"RESUMES", "WAS", "NOW", "EXACT"}, result["positions"], row) +
         table({"UNFINISHED BATCH ENDS", "WAS", "NOW", "EXACT"}, result["unfinished"], row);
}

std::string order_text(const Json& result) {
  std::string text = show(result["flow"]);
  if (result.contains("group"))
    return fmt::format("{}: group {} follows the source again\n", text, show(result["group"]));
  if (!result["topic"].is_null()) text += " " + (result["partition"].is_null() ? show(result["topic"]) : place(result));
  text += ": " + show(result["action"]);
  if (!result["unparked"].empty())
    text += fmt::format(", trying {} again", counted(result["unparked"].size(), "parked partition"));
  return text +
         (result["obeyed"] == true ? "\n" : "; no daemon is running the flow, and the next to start will obey\n");
}

}  // namespace antipode::app
