#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "app/control_socket.h"
#include "app/daemon.h"
#include "app/handover_commands.h"
#include "app/handover_results.h"
#include "app/local_access.h"
#include "app/local_node.h"
#include "app/options.h"
#include "app/text.h"
#include "app/translate_files.h"
#include "app/verify_command.h"
#include "cluster/librdkafka_transport.h"
#include "mirror/control.h"
#include "mirror/group_return.h"
#include "mirror/inspect.h"

namespace antipode::app {
namespace {

using Command = Options::Command;
using mirror::Directions;
using mirror::Flow;

// A checkpoint reaches the journal within this time of its records.
constexpr Duration checkpoint_delay = 1s;

Exit complain(const Error& error, Exit exit = Exit::failed) {
  fmt::println(stderr, "{}", error.text());
  return exit;
}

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
        if (options_.offsets_file || options_.spark_checkpoint) return translate_files();
        return options_.group ? translate_group() : translate_offset();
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

  Exit print(const Json& result, std::string (*as_text)(const Json&), bool good = true) const {
    fmt::print("{}", options_.json ? dump(result, 2) + '\n' : as_text(result));
    return good ? Exit::done : Exit::failed;
  }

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
    co_return print(result, check_text, ok);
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
    co_return print(result, status_text,
                    logs_well && std::ranges::all_of(flows, [](const Json& flow) { return flow["healthy"] == true; }));
  }

  Task<Exit> hand_over() {
    const auto result = co_await run_handover(environment(), options_, the_flow(), config_.data_dir);
    co_return result ? print(*result, handover_text, result->at("ok") == true) : complain(result.error());
  }

  Task<Exit> verify() {
    const auto result = co_await run_verify(environment(), options_, the_flow(), config_.data_dir);
    co_return result ? print(*result, verify_text, result->at("ok") == true) : complain(result.error());
  }

  // What the index holds is confirmed, so it translates as exactly as the journal, as far as it goes.
  static Task<Result<>> attach_for_reading(Directions& directions) {
    Flow& flow = directions.forward();
    auto attached = co_await directions.attach(flow, Flow::Access::read);
    if (attached && !flow.has_journal() && flow.source_away()) co_return fail(*flow.source_away());
    if (attached || attached.error().outcome == Outcome::refused) co_return attached;
    if (co_await flow.fall_back_on_index() && directions.in_use().front() == &flow) {
      fmt::println(stderr, "warning: {}; answering from this host's index", attached.error().what);
      co_return {};
    }
    co_return directions.in_use().front() == &flow ? attached : Result<>();
  }

  // With the file's target away, what has been reversed can still be changed.
  static Task<Result<>> attach_for_changing(Directions& directions, Flow::Access access) {
    auto attached = co_await directions.attach(directions.forward(), access);
    co_return directions.in_use().front()->config().backward ? Result<>() : attached;
  }

  // The direction in which a group is translated: the file's own, for as long as any topic goes that way.
  static Flow& main_direction(Directions& directions) { return announce(*directions.in_use().front()); }

  static Flow& announce(Flow& flow) {
    if (flow.config().backward)
      fmt::println(stderr, "note: the source is now '{}', and the target '{}'", flow.source().name(),
                   flow.target().name());
    return flow;
  }

  // The direction that has positions of the group, if only one has.
  static Flow& direction_of(Directions& directions, const std::string& group) {
    for (Flow* flow : directions.in_use()) {
      const offsets::GroupRecord* record = flow->state().groups.get(group);
      const auto in_force = [&](const auto& position) { return directions.in_force(*flow, position.first.topic); };
      if (record != nullptr && record->gone_since_ms == 0 && std::ranges::any_of(record->positions, in_force))
        return announce(*flow);
    }
    return main_direction(directions);
  }

  Task<Exit> translate_offset() {
    TopicPartition at{*options_.topic, *options_.partition};
    const auto answer = co_await ask_daemon(runtime_, config_.data_dir,
                                            offset_question(the_flow(), at, *options_.offset, options_.reverse));
    if (answer && answer->contains("result")) co_return print(answer->at("result"), offset_text);
    if (answer && answer->contains("error")) {
      const offsets::Notice notice = to_notice(answer->at("error"));
      co_return complain({.what = notice.message, .fix = notice.fix});
    }

    Directions directions = both_ways(the_flow());
    if (const auto attached = co_await attach_for_reading(directions); !attached) co_return complain(attached.error());
    const auto carrier = directions.carrying(at.topic);
    Flow& flow = announce(*carrier.flow);
    at.topic = carrier.topic;
    if (const auto* topic = flow.state().topic_named(at.topic))
      co_await mirror::learn_log_starts(flow, {{topic->first, at.partition}});
    const auto translated = mirror::translate(the_flow().name, flow.state(), at, *options_.offset, options_.reverse);
    co_return translated ? print(to_json(*translated), offset_text) : complain(translated.error());
  }

  [[nodiscard]] Duration patience(bool waits) const {
    return waits ? std::chrono::seconds(options_.timeout_seconds) : checkpoint_delay;
  }

  [[nodiscard]] Result<> check_reached(const Result<mirror::GroupTranslation>& translation, bool waits) const {
    if (!translation) return fail(translation.error());
    if (!waits || std::ranges::all_of(translation->positions, &mirror::GroupTranslation::Position::reached)) return {};
    return fail(fmt::format("the mirror did not reach group '{}' in {} s, so nothing was committed", *options_.group,
                            options_.timeout_seconds),
                "see `antipode status`, or give a longer --timeout");
  }

  Task<Exit> translate_group() {
    Directions directions = both_ways(the_flow());
    const auto attached = co_await (options_.commit ? attach_for_changing(directions, Flow::Access::read)
                                                    : attach_for_reading(directions));
    if (!attached) co_return complain(attached.error());
    Flow& flow = options_.reverse ? announce(*directions.in_use().back()) : direction_of(directions, *options_.group);

    if (options_.reverse) co_return co_await return_group(directions, flow);
    // With the source away the mirror can get no further, and the end of the copy is the best there is.
    const bool waits = options_.commit && !flow.source_away();
    const auto translation = co_await mirror::translate_group(flow, *options_.group, patience(waits));
    if (const auto ready = check_reached(translation, waits); !ready) co_return complain(ready.error());
    const std::string name = options_.as_group.value_or(*options_.group);
    if (options_.commit) {
      if (const auto committed = co_await mirror::commit_group(flow, name, *translation); !committed)
        co_return complain(committed.error());
    }
    co_return print(to_json(name, *translation, options_.commit), group_text);
  }

  Task<Exit> return_group(Directions& directions, Flow& flow) {
    const auto translation = co_await mirror::translate_group_back(flow, *options_.group, patience(options_.commit));
    if (const auto ready = check_reached(translation, options_.commit); !ready) co_return complain(ready.error());
    const std::string name = options_.as_group.value_or(*options_.group);
    Result<> outcome;
    if (options_.commit) outcome = co_await mirror::commit_group_back(directions, flow, name, *translation);
    // From now on it runs on the source, and what it leaves on the target follows it.
    if (options_.commit && outcome && !options_.as_group) outcome = co_await mirror::reclaim_group(flow, name);
    co_return outcome ? print(to_json(name, *translation, options_.commit), group_text) : complain(outcome.error());
  }

  Task<Exit> translate_files() {
    const auto files = FileTranslation::read(options_);
    if (!files) co_return complain(files.error(), Exit::misused);
    Directions directions = both_ways(the_flow());
    if (const auto attached = co_await attach_for_reading(directions); !attached) co_return complain(attached.error());
    const auto printed = co_await files->translate(directions);
    if (printed) fmt::print("{}", *printed);
    co_return printed ? Exit::done : complain(printed.error());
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
    co_return print(result, order_text);
  }

  Task<Exit> reclaim_group() {
    Directions directions = both_ways(the_flow());
    Result<> outcome = co_await attach_for_changing(directions, Flow::Access::command);
    if (outcome) outcome = co_await mirror::reclaim_group(direction_of(directions, *options_.group), *options_.group);
    co_return outcome ? print({{"flow", the_flow().name}, {"group", *options_.group}}, order_text)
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
