#include "app/verify_command.h"

#include <fmt/format.h>
#include <unistd.h>

#include "app/json_parts.h"
#include "app/progress_meter.h"
#include "app/text_parts.h"
#include "base/printable.h"
#include "failover/verify.h"

namespace antipode::app {
namespace {

using failover::Findings;
using failover::PartitionVerdict;

constexpr std::array kinds{std::pair{"missing", &Findings::missing}, std::pair{"extra", &Findings::extra},
                           std::pair{"altered", &Findings::altered}};

Json differences_of(const Findings& findings) {
  Json list = Json::array();
  for (const auto& [kind, differences] : kinds) {
    for (const failover::Difference& one : (findings.*differences).first()) {
      list.push_back({{"kind", kind},
                      {"source_offset", or_null(one.offset.source)},
                      {"target_offset", or_null(one.offset.target)},
                      {"records", one.records},
                      {"detail", one.detail}});
    }
  }
  return list;
}

Json side_of(const PartitionVerdict& partition, failover::Side side) {
  const failover::OffsetRange read = partition.read[side];
  return {{"cluster", partition.cluster[side]},
          {"topic", partition.place[side].topic},
          {"from", std::min(read.from, read.to)},
          {"to", read.to}};
}

Json describe(const PartitionVerdict& partition) {
  const Findings& findings = partition.findings;
  const char* if_read = findings.differ() ? "differs" : "equal";
  Json json{{"topic", partition.place.source.topic},
            {"partition", partition.place.source.id.partition},
            {"state", partition.unreadable ? "unreadable" : if_read},
            {"source", side_of(partition, failover::Side::source)},
            {"target", side_of(partition, failover::Side::target)},
            {"equal", findings.equal}};
  for (const auto& [kind, differences] : kinds) json[kind] = (findings.*differences).records();
  json["differences"] = differences_of(findings);
  json["allowed"] = list_of(findings.allowed, [&](const failover::Allowance& one) -> Json {
    return {{"cause", one.cause},
            {"only_on", partition.cluster[one.side]},
            {"from", one.range.from},
            {"to", one.range.to},
            {"records", or_null(one.records)}};
  });
  json["incidents"] = list_of(partition.incidents, [](const offsets::Incident& one) -> Json {
    return {{"cause", one.cause}, {"message", one.message}};
  });
  json["error"] = partition.unreadable ? Json(partition.unreadable->what) : Json();
  return json;
}

Json describe(const std::string& flow, const failover::Verdict& verdict) {
  Json partitions = list_of(verdict.partitions, [](const PartitionVerdict& one) { return describe(one); });
  Json json{{"flow", flow}, {"ok", std::ranges::all_of(verdict.partitions, &PartitionVerdict::equal)}};
  for (const char* count : {"equal", "missing", "extra", "altered"}) {
    std::int64_t sum = 0;
    for (const Json& partition : partitions) sum += partition[count].get<std::int64_t>();
    json[count] = sum;
  }
  json["partitions"] = std::move(partitions);
  json["warnings"] = verdict.warnings;
  return json;
}

// The items under `key` of all partitions, each with its partition's name and clusters.
Json gathered(const Json& result, const char* key) {
  Json all = Json::array();
  for (const Json& partition : result["partitions"]) {
    for (Json item : partition[key]) {
      item["place"] = place(partition);
      for (const char* side : {"source", "target"}) item[side] = partition[side]["cluster"];
      all.push_back(std::move(item));
    }
  }
  return all;
}

std::string offset_on(const Json& difference, const std::string& side) {
  const Json& offset = difference[side + "_offset"];
  return offset.is_null() ? "-" : fmt::format("{} {}", show(difference[side]), show(offset));
}

std::string headline(const Json& result) {
  const Json& partitions = result["partitions"];
  const auto count = [&](const char* state) {
    return std::ranges::count_if(partitions, [&](const Json& one) { return one["state"] == state; });
  };
  const std::string compared =
      fmt::format("{} in {}", counted(result["equal"], "record"), counted(partitions.size(), "partition"));
  if (result["ok"] == true) return fmt::format("{}: both sides are equal: {}\n", show(result["flow"]), compared);
  std::string text = fmt::format("{}: NOT {}: {} missing, {} extra, {} altered", show(result["flow"]),
                                 count("differs") > 0 ? "equal" : "proved", show(result["missing"]),
                                 show(result["extra"]), show(result["altered"]));
  if (count("unreadable") > 0) text += fmt::format(", {} unreadable", counted(count("unreadable"), "partition"));
  return text + fmt::format("; equal: {}\n", compared);
}

}  // namespace

Task<Result<Json>> run_verify(cluster::Environment environment, const Options& options, const config::Flow& flow,
                              const std::filesystem::path& data_dir) {
  mirror::Directions directions(environment, flow, data_dir);
  ProgressMeter meter("comparing", ::isatty(STDERR_FILENO) != 0);
  failover::VerifyRequest request{
      .topics = options.handover.topics,
      .since_ms = options.since_ms,
      .timeout = std::chrono::milliseconds(options.catch_up_ms),
      .on_waiting = [](const std::string& what) { fmt::println(stderr, "waiting {}", printable(what)); },
      .on_progress = [&](double done) { fmt::print(stderr, "{}", meter.update(done, environment.loop.now())); }};
  const auto verdict = co_await failover::verify(directions, std::move(request));
  fmt::print(stderr, "{}", meter.finish());
  co_return verdict.transform([&](const failover::Verdict& found) { return describe(flow.name, found); });
}

std::string verify_text(const Json& result) {
  std::string text = headline(result);
  text += table({"PARTITION", "DIFFERENCE", "RECORDS", "FIRST ON SOURCE", "FIRST ON TARGET", "DETAIL"},
                gathered(result, "differences"), [](const Json& one) -> Row {
                  return {one["place"],
                          show(one["kind"]),
                          show(one["records"]),
                          offset_on(one, "source"),
                          offset_on(one, "target"),
                          show(one["detail"])};
                });
  text += table({"PARTITION", "ALLOWED FOR", "ONLY ON", "OFFSETS", "RECORDS"}, gathered(result, "allowed"),
                [](const Json& one) -> Row {
                  return {one["place"], show(one["cause"]), show(one["only_on"]),
                          fmt::format("{}-{}", show(one["from"]), one["to"].get<std::int64_t>() - 1),
                          one["records"].is_null() ? "not read" : show(one["records"])};
                });
  text += table({"PARTITION", "INCIDENT", "WHAT HAPPENED"}, gathered(result, "incidents"),
                [](const Json& one) -> Row { return {one["place"], show(one["cause"]), show(one["message"])}; });
  for (const Json& partition : result["partitions"]) {
    if (!partition["error"].is_null())
      text += fmt::format("  {} is unreadable: {}\n", place(partition), show(partition["error"]));
  }
  for (const Json& warning : result["warnings"]) text += fmt::format("  warning: {}\n", show(warning));
  return text;
}

}  // namespace antipode::app
