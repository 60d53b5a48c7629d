#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <iostream>
#include <map>

#include "app/demo.h"
#include "app/options.h"

namespace antipode::app {
namespace {

using Command = Options::Command;

// CLI11 would read "010" as octal, and an offset pasted from a segment's file name starts with zeros.
template <class Number>
CLI::Validator decimal() {
  return {[](std::string& text) -> std::string {
            Number number = 0;
            const char* end = std::to_address(text.end());
            const auto [stop, error] = std::from_chars(text.data(), end, number);
            if (error != std::errc{} || stop != end || number < 0)
              return "'" + text + "' is not a whole number from 0 up";
            text = std::to_string(number);
            return {};
          },
          ""};
}

// A number with a unit, such as 10s, kept in milliseconds.
template <class Milliseconds>
CLI::Option* add_duration(CLI::App& command, const std::string& name, Milliseconds& value, const std::string& help) {
  const auto to_milliseconds = [](std::string& text) -> std::string {
    static const std::map<std::string_view, std::int64_t> units{
        {"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}};
    constexpr double longest_ms = 100 * 365 * 86'400'000.0;
    double number = 0;
    const char* end = std::to_address(text.end());
    const auto [stop, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
    const auto unit = units.find(std::string_view(stop, end));
    const double ms = unit != units.end() ? number * static_cast<double>(unit->second) : -1;
    if (error != std::errc{} || std::isnan(ms) || ms < 0 || ms > longest_ms)
      return "'" + text + "' is not a time such as 500ms, 10s, 5m, 1h or 2d";
    text = std::to_string(std::llround(ms));
    return {};
  };
  return command.add_option(name, value, help)->type_name("TIME")->transform(CLI::Validator(to_milliseconds, ""));
}

CLI::App& add_command(CLI::App& app, Options& options, Command command, const std::string& name,
                      const std::string& summary, const std::string& examples) {
  CLI::App& added = *app.add_subcommand(name, summary);
  added.add_option("-c,--config", options.config_file, "The configuration")->type_name("FILE")->capture_default_str();
  added.add_option("--data-dir", options.data_dir, "Use this folder instead of data_dir")->type_name("DIR");
  added.add_flag("--json", options.json, "Print the result as JSON");
  added.footer("Examples:\n" + examples);
  added.callback([&options, command] { options.command = command; });
  return added;
}

// Adds FLOW, --topic and --partition, and gives the last two.
std::pair<CLI::Option*, CLI::Option*> add_scope(CLI::App& command, Options& options) {
  command.add_option("FLOW", options.flow, "The flow's name in the configuration")->required();
  CLI::Option* topic =
      command.add_option("--topic", options.topic, "A topic, by its name on the source")->type_name("T");
  return {topic, command.add_option("--partition", options.partition, "One of its partitions")
                     ->type_name("P")
                     ->transform(decimal<std::int32_t>())
                     ->needs(topic)};
}

void add_spark_files(CLI::App& command, Options& options, CLI::Option* topic, CLI::Option* group) {
  CLI::Option* offsets = command.add_option("--offsets", options.offsets_file, "Spark's offsets as JSON; - is stdin")
                             ->type_name("FILE")
                             ->excludes(topic, group);
  CLI::Option* checkpoint =
      command.add_option("--spark-checkpoint", options.spark_checkpoint, "A stopped query's checkpoint folder")
          ->type_name("DIR")
          ->excludes(topic, group, offsets);
  checkpoint->needs(command.add_option("--out", options.out, "A new folder for its translated copy")
                        ->type_name("DIR")
                        ->needs(checkpoint));
  command.add_option("--to", options.destination, "Where the file's job moves, whichever way the flow goes now")
      ->type_name("CLUSTER")
      ->excludes(topic, group, command.get_option("--reverse"));
  command.add_option("--keep-topic", options.kept_topics, "Leave this topic's positions in the file as they are")
      ->type_name("T")
      ->allow_extra_args(false)
      ->excludes(topic, group);
}

void add_translate(CLI::App& app, Options& options) {
  CLI::App& command =
      add_command(app, options, Command::translate, "translate", "Find a position on the other cluster",
                  "  antipode translate dr --topic orders --partition 3 --offset 1200\n"
                  "  antipode translate dr --group billing --commit --as billing-rehearsal\n"
                  "  antipode translate dr --offsets starting-offsets.json\n"
                  "  antipode translate dr --spark-checkpoint checkpoint --out checkpoint-west --to west");
  const auto [topic, partition] = add_scope(command, options);
  CLI::Option* offset = command.add_option("--offset", options.offset, "The next offset to read")
                            ->type_name("N")
                            ->transform(decimal<std::int64_t>())
                            ->needs(partition);
  topic->needs(offset);
  CLI::Option* group =
      command.add_option("--group", options.group, "All of a group's positions")->type_name("G")->excludes(topic);
  command.add_flag("--reverse", options.reverse, "From the target to the source");
  add_spark_files(command, options, topic, group);
  CLI::Option* commit =
      command.add_flag("--commit", options.commit, "Wait for the mirror to reach them, then move the group")
          ->needs(group);
  command.add_option("--as", options.as_group, "Move a copy under this name instead")->type_name("NAME")->needs(commit);
  command.add_option("--timeout", options.timeout_seconds, "How long --commit waits")
      ->type_name("SECONDS")
      ->transform(decimal<std::int32_t>())
      ->capture_default_str()
      ->needs(commit);
}

void add_resume(CLI::App& app, Options& options) {
  CLI::App& command =
      add_command(app, options, Command::resume, "resume", "Go on after a pause, or retry what is parked",
                  "  antipode resume dr\n"
                  "  antipode resume dr --topic orders --partition 3 --accept\n"
                  "  antipode resume dr --group billing");
  CLI::Option* topic = add_scope(command, options).first;
  CLI::Option* accept = command.add_flag("--accept", options.accept, "Record the problem and go on past it");
  CLI::Option* restart =
      command.add_flag("--restart", options.restart, "Take a re-created topic from its start")->excludes(accept);
  command.add_option("--group", options.group, "Make a group follow the source again")
      ->type_name("G")
      ->excludes(topic, accept, restart);
}

void add_topics(CLI::App& command, Options& options) {
  command.add_option("FLOW", options.flow, "The flow's name in the configuration")->required();
  command.add_option("--topic", options.handover.topics, "Only this topic; may be repeated")
      ->type_name("T")
      ->allow_extra_args(false);
}

void add_positions(CLI::App& command, Options& options) {
  command
      .add_option("--positions", options.handover.positions,
                  "Take groups' newest positions, even if records from before them have not arrived")
      ->check(CLI::IsMember({"latest"}));
}

CLI::App& add_change_of_sides(CLI::App& command, Options& options, const std::string& meaning_of_to) {
  add_topics(command, options);
  command.add_option("--to", options.handover.to, meaning_of_to)->type_name("CLUSTER")->required();
  command.add_flag("--dry-run", options.handover.dry_run, "Say what would happen, and change nothing");
  command.add_flag("--yes", options.handover.yes, "Do not ask first");
  return command;
}

void add_handovers(CLI::App& app, Options& options) {
  Options::Handover& given = options.handover;
  CLI::App& promote = add_change_of_sides(
      add_command(app, options, Command::promote, "promote",
                  "Move topics and their groups, once their writers have stopped",
                  "  antipode promote dr --to west\n  antipode promote dr --to west --topic orders --idle 30s --yes"),
      options, "The cluster that takes over");
  add_duration(promote, "--idle", given.idle_ms, "How long the source must go without writes")->default_str("10s");
  add_duration(promote, "--timeout", given.timeout_ms, "When to give up")->default_str("5m");

  add_positions(add_change_of_sides(
                    add_command(app, options, Command::failover, "failover",
                                "Move topics and their groups now, without the source",
                                "  antipode failover dr --to west --dry-run\n  antipode failover dr --to west --yes"),
                    options, "The cluster that takes over"),
                options);

  CLI::App& reverse = add_change_of_sides(
      add_command(app, options, Command::reverse, "reverse", "After a move, mirror the other way from the cut",
                  "  antipode reverse dr --to east\n  antipode reverse dr --to east --stranded save --yes"),
      options, "The cluster to mirror into: the old source");
  reverse.add_option("--stranded", given.stranded, "What to do with records that never left the old source")
      ->check(CLI::IsMember({"save", "leave"}));
  add_duration(reverse, "--timeout", given.timeout_ms, "How long to wait for open transactions there")
      ->default_str("5m");

  CLI::App& drill =
      add_command(app, options, Command::drill, "drill", "Rehearse a failover; exit 1 unless it would go well",
                  "  antipode drill dr\n  antipode drill dr --rpo 30s --json");
  add_topics(drill, options);
  add_positions(drill, options);
  add_duration(drill, "--rpo", given.rpo_ms, "How far behind the mirror may be")->default_str("5s");
}

void add_verify(CLI::App& app, Options& options) {
  CLI::App& verify =
      add_command(app, options, Command::verify, "verify", "Read both sides; exit 1 unless they hold the same records",
                  "  antipode verify dr\n  antipode verify dr --topic orders --since 1h --json");
  add_topics(verify, options);
  add_duration(verify, "--since", options.since_ms, "Start at the first record that is no older than this");
  add_duration(verify, "--timeout", options.catch_up_ms, "How long to wait for a mirror that is behind")
      ->default_str("1m");
}

void describe(CLI::App& app, Options& options) {
  app.set_version_flag("--version", "antipode " ANTIPODE_VERSION);
  app.require_subcommand(1);
  add_command(app, options, Command::run, "run", "Mirror the flows until stopped",
              "  antipode run -c /etc/antipode.toml\n  antipode run --until-caught-up")
      .add_flag("--until-caught-up", options.until_caught_up, "Copy what is there, then exit");
  add_command(app, options, Command::check, "check", "Try the configuration and the clusters, and print the plan",
              "  antipode check\n  antipode check --offline -c new.toml")
      .add_flag("--offline", options.offline, "Check the file alone");
  CLI::App& status =
      add_command(app, options, Command::status, "status", "Show lag and problems; exit 1 unless healthy",
                  "  antipode status\n  antipode status dr --partitions --groups --json");
  status.add_option("FLOW", options.flow, "Only this flow");
  status.add_flag("--partitions", options.partitions, "List every partition");
  status.add_flag("--groups", options.groups, "List every group");
  add_translate(app, options);
  add_scope(add_command(app, options, Command::pause, "pause", "Stop copying a flow, a topic or a partition",
                        "  antipode pause dr\n  antipode pause dr --topic orders --partition 3"),
            options);
  add_resume(app, options);
  add_handovers(app, options);
  add_verify(app, options);
}

// It has no configuration, so it takes none of the other commands' options.
CLI::App& add_demo(CLI::App& app, Options& options) {
  CLI::App& demo = *app.add_subcommand("demo", "Kill one of two regions on this machine, fail over, and come back");
  demo.add_flag("--json", options.json, "Print the result as JSON, and the progress on stderr");
  demo.footer("Examples:\n  antipode demo\n  antipode demo --json");
  return demo;
}

Exit run(int argc, char** argv) {
  Options options;
  CLI::App app("Mirrors Kafka topics between clusters, and moves consumers to the record where they stopped.",
               "antipode");
  const CLI::App& demo = add_demo(app, options);
  describe(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::done : Exit::misused;
  }
  return demo.parsed() ? run_demo(options.json) : execute(options);
}

}  // namespace
}  // namespace antipode::app

int main(int argc, char** argv) try {
  return static_cast<int>(antipode::app::run(argc, argv));
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return static_cast<int>(antipode::app::Exit::failed);
}
