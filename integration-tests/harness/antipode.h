#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "integration-tests/harness/process.h"

namespace antipode::harness {

struct FlowConfig {
  std::string name;
  std::string source = "east";
  std::string target = "west";
  std::vector<std::string> topics;
  std::string extra;  // Further lines of TOML.
};

// The text of an antipode.toml. `clusters` maps names to bootstrap addresses.
[[nodiscard]] std::string config_text(const std::map<std::string, std::string>& clusters,
                                      const std::vector<FlowConfig>& flows);

// One installation of Antipode: a configuration file and a data_dir in a scratch folder, and at most one daemon.
// The program is ANTIPODE_BINARY, or else the `antipode` of the build folder that this program is in.
class Antipode {
 public:
  // Takes effect at the next start or command.
  void configure(const std::string& toml) const { write_file(config_file(), toml); }
  [[nodiscard]] Path config_file() const { return scratch_.path() / "antipode.toml"; }
  [[nodiscard]] Path data_dir() const { return scratch_.path() / "antipode-data"; }

  // Starts `antipode run`, without waiting for it to do anything. `launcher` goes before the command.
  void start(const Arguments& flags = {}, Arguments launcher = {});
  // The daemon last started: to stop, kill, freeze, thaw or measure.
  [[nodiscard]] Process& daemon();

  // Runs a command to its end. `-c FILE` is added.
  Finished run(const Arguments& arguments) const;
  // The same, but throws unless it exits with 0.
  void must(const Arguments& arguments) const;
  // Adds `--json` and parses the output, whatever the exit status. Throws if there is no JSON.
  [[nodiscard]] nlohmann::json json(Arguments arguments) const;

  // All that its daemons have printed.
  [[nodiscard]] std::string log() const;
  // The file, the end of the log and the latest commands, to explain a failure. Empty if nothing has run.
  [[nodiscard]] std::string report() const;

 private:
  [[nodiscard]] Arguments command(const Arguments& arguments) const;
  [[nodiscard]] Path log_file() const { return scratch_.path() / "daemon.log"; }

  ScratchDir scratch_{"daemon"};
  std::optional<Process> daemon_;
  mutable std::vector<std::string> transcript_;
};

}  // namespace antipode::harness
