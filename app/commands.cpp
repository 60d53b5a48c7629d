#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "app/attach.h"
#include "app/control_socket.h"
#include "app/daemon.h"
#include "app/handover_commands.h"
#include "app/handover_results.h"
#include "app/local_access.h"
#include "app/local_node.h"
#include "app/options.h"
#include "app/output.h"
#include "app/text.h"
#include "app/translate_command.h"
#include "app/verify_command.h"
#include "cluster/librdkafka_transport.h"
#include "mirror/control.h"
#include "mirror/inspect.h"

namespace antipode::app {
namespace {

using Command = Options::Command;
using mirror::Directions;
using mirror::Flow;

class Commands {
 public:
  Commands(net::Runtime& runtime, const Options& options, config::Config config)
      : runtime_(runtime), options_(options), config_(std::move(config)), local_(runtime, config_.data_dir) {}

  Task<Exit> execute() {
    const bool uses_logs =
        std::ranges::any_of(config_.flows, [](const auto& flow) { return flow.source.local || flow.target.local; });
    if (uses_logs && options_.command != Command::run && !options_.offline) {
      if (const auto opened = co_await local_.open(*config_.local, if_logs_missing()); !opened)
        co_return complain(opened.error());
    }
    const Exit exit = co_await dispatch();
    const auto closed = co_await local_.close();
    co_return closed ? exit : complain(closed.error());
  }

 private:
  [[nodiscard]] LocalAccess::IfMissing if_logs_missing() const {
    using enum LocalAccess::IfMissing;
    if (options_.command == Command::check) return rehearse;
    return options_.command == Command::pause && the_flow().target.local ? create : away;
  }

  Task<Exit> dispatch() {
    switch (options_.command) {
      case Command::run:
        return run();
      case Command::check:
        return check();
      case Command::status:
        return status();
      case Command::translate:
        return run_translate(runtime_, environment(), options_, the_flow(), config_.data_dir);
      case Command::promote:
      case Command::failover:
      case Command::reverse:
      case Command::drill:
        return hand_over();
      case Command::verify:
        return verify();
      case Command::pause:
      case Command::resume:
        break;
    }
    return options_.group ? reclaim_group() : pause_or_resume();
  }

  [[nodiscard]] cluster::Environment environment() { return {runtime_, runtime_, &local_.network()}; }
  [[nodiscard]] Directions both_ways(const config::Flow& flow) { return {environment(), flow, config_.data_dir}; }
  // For commands about one flow, it is the only one left in the configuration.
  [[nodiscard]] const config::Flow& the_flow() const { return config_.flows.front(); }

  Task<Json> for_each_flow(Task<Json> (Commands::*describe)(const config::Flow&)) {
    Json::array_t results(config_.flows.size());
    TaskGroup flows(runtime_);
    for (std::size_t i = 0; i < results.size(); ++i) flows.spawn((this->*describe)(config_.flows[i]), results[i]);
    co_await flows.join();
    co_return Json(std::move(results));
  }

  Task<> add_local_logs(Json& result) {
    if (!config_.local || options_.flow) co_return;
    Json node = co_await describe_node(runtime_, *config_.local, config_.data_dir);
    result["local"] = std::move(node);
  }

  Task<Exit> run() {
    const auto outcome = co_await run_daemon(runtime_, config_, options_.until_caught_up);
    if (options_.json && options_.until_caught_up) fmt::println("{}", dump({{"caught_up", outcome.has_value()}}));
    co_return outcome ? Exit::done : complain(outcome.error());
  }

  Task<Json> check_flow(const config::Flow& config) {
    if (options_.offline) co_return to_json(config, mirror::CheckReport{});
    Flow flow(environment(), config, config_.data_dir);
    mirror::CheckReport report = co_await mirror::check(flow);
    if (!flow.has_way_back() || flow.source_away()) co_return to_json(config, report);
    Flow back(environment(), config.reversed(), config_.data_dir);
    for (offsets::Notice& notice : (co_await mirror::check(back)).problems) {
      notice.message = "the way back: " + notice.message;
      report.problems.push_back(std::move(notice));
    }
    co_return to_json(config, report);
  }

  Task<Exit> check() {
    const Json flows = co_await for_each_flow(&Commands::check_flow);
    const bool ok = std::ranges::all_of(flows, [](const Json& flow) { return flow["problems"].empty(); });
    Json result{{"ok", ok}, {"flows", flows}};
    co_await add_local_logs(result);
    co_return print(options_, result, check_text, ok);
  }

  Task<Json> flow_status(const config::Flow& config) {
    const auto answer =
        co_await ask_daemon(runtime_, config_.data_dir, status_question(config, options_.partitions, options_.groups));
    if (answer && answer->contains("result")) co_return answer->at("result");
    std::optional<offsets::Notice> failure;
    if (answer && answer->contains("failure")) failure = to_notice(answer->at("failure"));
    Directions directions = both_ways(config);
    co_return to_json(config, co_await mirror::inspect(directions, std::move(failure)), options_.partitions,
                      options_.groups);
  }

  Task<Exit> status() {
    const Json flows = co_await for_each_flow(&Commands::flow_status);
    Json result{{"flows", flows}};
    co_await add_local_logs(result);
    const bool logs_well = !result.contains("local") || result["local"]["serving"] == true;
    co_return print(options_, result, status_text,
                    logs_well && std::ranges::all_of(flows, [](const Json& flow) { return flow["healthy"] == true; }));
  }

  Task<Exit> hand_over() {
    const auto result = co_await run_handover(environment(), options_, the_flow(), config_.data_dir);
    co_return result ? print(options_, *result, handover_text, result->at("ok") == true) : complain(result.error());
  }

  Task<Exit> verify() {
    const auto result = co_await run_verify(environment(), options_, the_flow(), config_.data_dir);
    co_return result ? print(options_, *result, verify_text, result->at("ok") == true) : complain(result.error());
  }

  Task<Exit> pause_or_resume() {
    using offsets::Remedy;
    Directions directions = both_ways(the_flow());
    if (const auto attached = co_await attach_for_changing(directions, Flow::Access::command); !attached)
      co_return complain(attached.error());
    const bool pausing = options_.command == Command::pause;
    const mirror::Scope scope{options_.topic, options_.partition};
    Remedy remedy = options_.accept ? Remedy::accept : Remedy::retry;
    if (options_.restart) remedy = Remedy::restart;
    const auto ordered =
        co_await (pausing ? mirror::pause(directions, scope) : mirror::resume(directions, scope, remedy));
    if (!ordered) co_return complain(ordered.error());

    Json result{{"flow", the_flow().name},
                {"topic", scope.topic ? Json(*scope.topic) : Json()},
                {"partition", scope.partition ? Json(*scope.partition) : Json()},
                {"action", pausing ? "paused" : "resumed"},
                {"obeyed", ordered->obeyed},
                {"unparked", Json::array()}};
    for (const TopicPartition& at : ordered->unparked)
      result["unparked"].push_back({{"topic", at.topic}, {"partition", at.partition}});
    co_return print(options_, result, order_text);
  }

  Task<Exit> reclaim_group() {
    Directions directions = both_ways(the_flow());
    Result<> outcome = co_await attach_for_changing(directions, Flow::Access::command);
    if (outcome) outcome = co_await mirror::reclaim_group(direction_of(directions, *options_.group), *options_.group);
    co_return outcome ? print(options_, {{"flow", the_flow().name}, {"group", *options_.group}}, order_text)
                      : complain(outcome.error());
  }

  net::Runtime& runtime_;
  const Options& options_;
  config::Config config_;
  LocalAccess local_;
};

// The configuration as far as the command needs it.
Result<config::Config> configure(const Options& options) {
  if (options.command == Command::translate && !options.group && !options.offset && !options.offsets_file &&
      !options.spark_checkpoint) {
    return fail("translate needs something to translate",
                "give --topic, --partition and --offset; --group; --offsets; or --spark-checkpoint and --out");
  }
  if (options.group == "" || options.as_group == "" || options.topic == "" || options.data_dir == "" ||
      std::ranges::contains(options.handover.topics, "")) {
    return fail("an option has an empty value", "check that the shell variables in the command are set");
  }
  auto config = config::load(options.config_file);
  if (!config) return config;
  if (options.data_dir) config->data_dir = std::filesystem::absolute(*options.data_dir);
  if (options.flow && !std::ranges::contains(config->flows, *options.flow, &config::Flow::name)) {
    return fail(fmt::format("{} has no flow '{}'", options.config_file, *options.flow),
                config->flows.empty()
                    ? "add a [flows.NAME] table"
                    : fmt::format("give one of: {}",
                                  fmt::join(std::views::transform(config->flows, &config::Flow::name), ", ")));
  }
  std::erase_if(config->flows, [&](const config::Flow& flow) { return flow.name != options.flow.value_or(flow.name); });
  if (changes_sides(options))
    return check_handover_usage(options, config->flows.front()).transform([&] { return std::move(*config); });
  // Other commands can do without the source.
  const bool needs_source =
      options.command == Command::run || options.command == Command::check || options.command == Command::verify;
  for (const config::Flow& flow : config->flows) {
    if (auto taken = needs_source ? cluster::check_librdkafka_properties(flow) : Result<>(); !taken)
      return fail(taken.error());
    if (options.offline) continue;
    if (!flow.target.bootstrap) return fail(flow.target.bootstrap.error());
    if (needs_source && !flow.source.bootstrap) return fail(flow.source.bootstrap.error());
  }
  return config;
}

}  // namespace

Exit execute(const Options& options) {
  auto config = configure(options);
  if (!config) return complain(config.error(), Exit::misused);
  const auto runtime = net::Runtime::make();
  Commands commands(*runtime, options, std::move(*config));
  return runtime->run(commands.execute());
}

}  // namespace antipode::app
