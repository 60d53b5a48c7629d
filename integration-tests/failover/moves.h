#pragma once

// Running the commands that move a flow, and reading what they print.

#include <nlohmann/json.hpp>
#include <set>
#include <string>

#include "integration-tests/failover/site.h"

namespace antipode::harness {

[[nodiscard]] Arguments operator+(Arguments first, const Arguments& second);

// One that no other test of this process uses.
[[nodiscard]] std::string new_flow_name();

// Gives the command's JSON. Throws unless it exits with 0 and says "ok".
Json succeed(const Antipode& at, const Arguments& command);
// The same for a command that must exit with 1.
Json fall_short(const Antipode& at, const Arguments& command);

// A command that runs beside the test, which may kill it.
class Running {
 public:
  Running(const Antipode& at, const Arguments& command);

  [[nodiscard]] Process& process() { return process_; }
  [[nodiscard]] std::string output() const { return read_file(scratch_.path() / "output"); }

 private:
  ScratchDir scratch_{"command"};
  Process process_;
};

// Kills the command ever later, until a run ends by itself. That one must succeed.
void kill_until_it_finishes(const Antipode& at, const Arguments& command);

// Waits until a failover to `to` would start from the positions that the group now has in `source`.
void await_fallback(const Antipode& at, const std::string& flow, const std::string& to, const TopicAt& source,
                    const std::string& group);

// The values that a report gives for `key` in the topic's partitions.
[[nodiscard]] std::set<Json> of_partitions(const Json& report, const std::string& topic, const char* key);
[[nodiscard]] Json group_in(const Json& report, const std::string& group);

}  // namespace antipode::harness
