#include "app/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "app/rights_output.h"
#include "base/printable.h"

namespace antipode::app {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t problems_shown = 10;

std::string show(const Json& value) {
  if (value.is_null()) return "unknown";
  if (value.is_number_float()) return fmt::format("{:.1f}", value.get<double>());
  return value.is_string() ? printable(value.get<std::string>()) : dump(value);
}

std::string counted(const Json& count, std::string_view noun) {
  return fmt::format("{} {}{}", show(count), noun, count == 1 ? "" : "s");
}

std::string place(const Json& item) { return fmt::format("{}[{}]", show(item["topic"]), show(item["partition"])); }

// Nothing if `items` is empty.
std::string table(Row heading, const Json& items, auto to_row) {
  if (items.empty()) return {};
  std::vector<Row> rows{std::move(heading)};
  for (const Json& item : items) rows.push_back(to_row(item));
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = "\n";
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("  {:{}}", row[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string notice_text(const std::string& where, const Json& notice) {
  return fmt::format("  {}{}: {}\n    fix: {}\n", where, show(notice["cause"]), show(notice["message"]),
                     show(notice["fix"]));
}

std::string problems_text(const Json& flow) {
  std::string text;
  for (const Json& problem : flow["problems"]) text += notice_text("", problem);
  for (const Json& warning : flow["warnings"]) text += fmt::format("  warning: {}\n", show(warning));
  return text;
}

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

std::string flow_status_text(const Json& flow) {
  const auto paused =
      std::ranges::count_if(flow["topics"], [](const Json& topic) { return topic["phase"] == "paused"; });
  std::string text =
      fmt::format("{}: {} -> {}, {}; {}{}\n", show(flow["name"]), show(flow["source"]), show(flow["target"]),
                  flow["healthy"] == true ? "healthy" : "NOT HEALTHY", counted(flow["topics"].size(), "topic"),
                  paused > 0 ? fmt::format(", {} paused", paused) : "");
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
    text +=
        notice_text(fmt::format("{} {}, ", place(troubled[i]), troubled[i]["state"] == "parked" ? "parked" : "waiting"),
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
  return fmt::format("{}: {}\n", show(result["group"]),
                     result["committed"] == true ? "committed on the target" : "not committed") +
         table({"PARTITION", "SOURCE", "TARGET", "EXACT"}, result["positions"], [](const Json& position) {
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
