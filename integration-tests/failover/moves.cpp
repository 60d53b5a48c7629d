#include "integration-tests/failover/moves.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <thread>

namespace antipode::harness {
namespace {

Json report_of(const Antipode& at, const Arguments& command, int status) {
  const Finished finished = at.run(command + Arguments{"--json"});
  Json report = Json::parse(finished.out, nullptr, /*allow_exceptions=*/false);
  if (finished.status != status || report.is_discarded() || report.at("ok") != (status == 0)) {
    throw Failure(fmt::format("`{}` should report and exit with {}, but gave {}\n{}{}", fmt::join(command, " "), status,
                              finished.status, report.is_discarded() ? finished.out : report.dump().substr(0, 4000),
                              last_lines(finished.err, 20)));
  }
  return report;
}

}  // namespace

Arguments operator+(Arguments first, const Arguments& second) {
  first.append_range(second);
  return first;
}

std::string new_flow_name() {
  static int count = 0;
  return fmt::format("move{}", ++count);
}

Json succeed(const Antipode& at, const Arguments& command) { return report_of(at, command, 0); }
Json fall_short(const Antipode& at, const Arguments& command) { return report_of(at, command, 1); }

Running::Running(const Antipode& at, const Arguments& command)
    : process_(Arguments{locate("ANTIPODE_BINARY", "antipode")} + command + Arguments{"-c", at.config_file()},
               scratch_.path() / "output", scratch_.path() / "output") {}

void kill_until_it_finishes(const Antipode& at, const Arguments& command) {
  int kills = 0;
  // Steps in proportion reach each stage of the command, however fast the machine is.
  for (std::chrono::microseconds delay = 1ms; delay < patience; delay += delay / 6, ++kills) {
    Running running(at, command);
    std::this_thread::sleep_for(delay);
    running.process().kill();
    const int status = running.process().wait();
    if (status == 128 + SIGKILL) continue;
    if (status != 0 || kills < 3) {
      throw Failure(fmt::format("after {} kills, `{}` gave {}\n{}", kills, command[0], status, running.output()));
    }
    return;
  }
  throw Failure(fmt::format("after {} kills, `{}` never finished", kills, command[0]));
}

void await_fallback(const Antipode& at, const std::string& flow, const std::string& to, const TopicAt& source,
                    const std::string& group) {
  std::multiset<std::pair<int, Json>> wanted;
  for (const auto& [place, offset] : source.positions(group)) wanted.emplace(place.second, offset);
  wait_until(group + " is ready for a failover", [&] {
    const Json plan = group_in(at.json({"failover", flow, "--to", to, "--topic", source.name(), "--dry-run"}), group);
    std::multiset<std::pair<int, Json>> planned;
    for (const Json& each : plan.at("positions")) planned.emplace(each.at("partition"), each.at("source_offset"));
    return planned == wanted;
  });
}

std::set<Json> of_partitions(const Json& report, const std::string& topic, const char* key) {
  std::set<Json> values;
  for (const Json& each : report.at("partitions")) {
    if (each.at("topic") == topic) values.insert(each.at(key));
  }
  return values;
}

Json group_in(const Json& report, const std::string& group) { return entry(report.at("groups"), "name", group); }

}  // namespace antipode::harness
