#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace antipode::app {

enum class Exit : std::uint8_t { done = 0, failed = 1, misused = 2 };

// The command line, parsed.
struct Options {
  enum class Command : std::uint8_t {
    run,
    check,
    status,
    translate,
    pause,
    resume,
    promote,
    failover,
    reverse,
    drill,
    verify
  };
  Command command = Command::run;
  std::string config_file = "antipode.toml";
  std::optional<std::string> data_dir;
  bool json = false;

  std::optional<std::string> flow;
  std::optional<std::string> topic;
  std::optional<std::int32_t> partition;
  std::optional<std::int64_t> offset;
  std::optional<std::string> group;
  std::optional<std::string> as_group;
  std::optional<std::string> offsets_file;
  std::optional<std::string> spark_checkpoint;
  std::optional<std::string> out;
  std::optional<std::string> destination;
  std::vector<std::string> kept_topics;
  std::int32_t timeout_seconds = 60;
  std::optional<std::int64_t> since_ms;
  std::int64_t catch_up_ms = 60'000;
  bool until_caught_up = false;
  bool offline = false;
  bool partitions = false;
  bool groups = false;
  bool reverse = false;
  bool commit = false;
  bool accept = false;
  bool restart = false;

  struct Handover {
    std::string to;
    std::vector<std::string> topics;
    bool dry_run = false;
    bool yes = false;
    std::string positions;
    std::string stranded;
    std::int64_t idle_ms = 10'000;
    std::int64_t timeout_ms = 300'000;
    std::int64_t rpo_ms = 5'000;
  } handover;
};

// Carries out the command, printing its result and its errors.
Exit execute(const Options& options);

}  // namespace antipode::app
