#include "app/handover_commands.h"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "app/handover_results.h"
#include "base/printable.h"
#include "failover/commands.h"

namespace antipode::app {
namespace {

using Command = Options::Command;

struct Handler {
  std::string_view name;
  Task<Result<failover::Report>> (*run)(mirror::Directions&, failover::Request);
};

Handler handler_of(Command command) {
  if (command == Command::promote) return {"promote", failover::promote};
  if (command == Command::failover) return {"failover", failover::fail_over};
  return command == Command::reverse ? Handler{"reverse", failover::reverse} : Handler{"drill", failover::drill};
}

failover::Request request_of(const Options& options, bool dry_run) {
  using enum failover::StrandedChoice;
  const auto& given = options.handover;
  const auto stranded = given.stranded == "save" ? save : leave;
  return {.to = given.to,
          .topics = given.topics,
          .dry_run = dry_run,
          .latest_positions = given.positions == "latest",
          .stranded = given.stranded.empty() ? undecided : stranded,
          .idle = std::chrono::milliseconds(given.idle_ms),
          .timeout = std::chrono::milliseconds(given.timeout_ms),
          .rpo = std::chrono::milliseconds(given.rpo_ms),
          .progress = [](const std::string& step) { fmt::println(stderr, "{}", printable(step)); }};
}

bool user_agrees(const Json& plan) {
  fmt::print(stderr, "{}\nGo ahead? [y/N] ", handover_text(plan));
  std::string answer;
  std::getline(std::cin, answer);
  return answer == "y" || answer == "Y" || answer == "yes";
}

}  // namespace

bool changes_sides(const Options& options) {
  return options.command == Command::promote || options.command == Command::failover ||
         options.command == Command::reverse;
}

Result<> check_handover_usage(const Options& options, const config::Flow& flow) {
  const auto& given = options.handover;
  const config::Cluster* to = mirror::cluster_named(flow, given.to);
  if (to == nullptr) {
    return fail(fmt::format("flow '{}' has no cluster '{}'", flow.name, given.to),
                fmt::format("give --to {} or --to {}", flow.source.name, flow.target.name));
  }
  if (!given.yes && !given.dry_run && ::isatty(STDIN_FILENO) == 0)
    return fail("there is no terminal to confirm this on", "add --yes, or --dry-run to see what would happen");
  if (options.command == Command::promote && given.timeout_ms < given.idle_ms)
    return fail("--timeout is shorter than --idle, so this could never succeed", "give a longer --timeout");
  // Whether the other cluster is needed shows later.
  return to->bootstrap.transform([](const auto& /*addresses*/) {});
}

Task<Result<Json>> run_handover(cluster::Environment environment, const Options& options, const config::Flow& flow,
                                const std::filesystem::path& data_dir) {
  const Handler handler = handler_of(options.command);
  const bool only_looks = options.handover.dry_run || !changes_sides(options);
  for (bool dry_run = only_looks || !options.handover.yes;; dry_run = false) {
    mirror::Directions directions(environment, flow, data_dir);
    const auto report = co_await handler.run(directions, request_of(options, dry_run));
    if (!report) co_return fail(report.error());
    Json result = to_json(flow.name, handler.name, dry_run, *report);
    if (!changes_sides(options)) result["changed"] = false;
    if (only_looks || !dry_run || !report->changed) co_return result;
    if (!user_agrees(result)) co_return fail("not confirmed, so nothing has changed");
  }
}

}  // namespace antipode::app
