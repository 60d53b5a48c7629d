#include "integration-tests/harness/antipode.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

namespace antipode::harness {

std::string config_text(const std::map<std::string, std::string>& clusters, const std::vector<FlowConfig>& flows) {
  std::string text;
  for (const auto& [name, bootstrap] : clusters) {
    text += fmt::format("[clusters.{}]\nbootstrap = {:?}\n", name, bootstrap);
  }
  for (const FlowConfig& flow : flows) {
    text += fmt::format("[flows.{}]\nsource = {:?}\ntarget = {:?}\ntopics = {}\n{}\n", flow.name, flow.source,
                        flow.target, flow.topics, flow.extra);
  }
  return text;
}

Arguments Antipode::command(const Arguments& arguments) const {
  Arguments command{locate("ANTIPODE_BINARY", "antipode")};
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.insert(command.end(), {"-c", config_file()});
  return command;
}

void Antipode::start(const Arguments& flags, Arguments launcher) {
  if (daemon_ && daemon_->running()) throw Failure("the daemon is running already");
  Arguments arguments{"run"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  launcher.append_range(command(arguments));
  daemon_.emplace(std::move(launcher), log_file(), log_file());
}

Process& Antipode::daemon() {
  if (!daemon_) throw Failure("no daemon has been started");
  return *daemon_;
}

Finished Antipode::run(const Arguments& arguments) const {
  constexpr std::size_t remembered = 3;
  Finished finished = run_to_end(command(arguments), 4 * patience);
  if (transcript_.size() == remembered) transcript_.erase(transcript_.begin());
  transcript_.push_back(fmt::format("$ antipode {} (exit {})\n{}{}", fmt::join(arguments, " "), finished.status,
                                    last_lines(finished.out, 80), last_lines(finished.err, 40)));
  return finished;
}

void Antipode::must(const Arguments& arguments) const {
  if (run(arguments).status != 0) throw Failure(transcript_.back());
}

nlohmann::json Antipode::json(Arguments arguments) const {
  arguments.emplace_back("--json");
  nlohmann::json parsed = nlohmann::json::parse(run(arguments).out, nullptr, /*allow_exceptions=*/false);
  if (parsed.is_discarded()) throw Failure("no JSON from " + transcript_.back());
  return parsed;
}

std::string Antipode::log() const { return std::filesystem::exists(log_file()) ? read_file(log_file()) : ""; }

std::string Antipode::report() const {
  if (!daemon_ && transcript_.empty()) return "";
  return fmt::format("--- {}\n{}--- the daemon's log\n{}--- the latest commands\n{}", config_file().string(),
                     read_file(config_file()), last_lines(log(), 100), fmt::join(transcript_, "\n"));
}

}  // namespace antipode::harness
