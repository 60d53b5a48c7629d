#include "app/demo.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <iostream>

#include "app/demo_region.h"
#include "app/demo_traffic.h"
#include "app/results.h"
#include "net/runtime.h"

namespace antipode::app {
namespace {

constexpr int seconds_before_kill = 3;
constexpr int seconds_down = 1;
constexpr int seconds_after_restart = 3;
constexpr Duration catch_up_limit = 30s;

Json to_json(const Tally& tally, const Holdings& east, const Holdings& west) {
  return {{"ok", tally.exact()},
          {"written", tally.written},
          {"mirrored", tally.mirrored},
          {"lost", tally.lost},
          {"repeated", tally.repeated},
          {"offsets_identical", tally.offsets_identical},
          {"group", {{"name", demo_group}, {"east", east.group}, {"west", west.group}}}};
}

std::string demo_text(const Json& result) {
  std::string text = "\nCounted by reading both regions:\n";
  const auto add = [&](const std::string& label, const Json& value) {
    text += fmt::format("  {:<19}{}\n", label, value.is_boolean() ? (value == true ? "yes" : "no") : dump(value));
  };
  add("written to east", result["written"]);
  add("mirrored to west", result["mirrored"]);
  add("lost", result["lost"]);
  add("repeated", result["repeated"]);
  add("offsets identical", result["offsets_identical"]);
  for (const char* region : {"east", "west"}) add(fmt::format("{} on {}", demo_group, region), result["group"][region]);
  return text + (result["ok"] == true ? "The copy is exact.\n" : "The copy is NOT exact.\n");
}

class Demo {
 public:
  Demo(net::Runtime& runtime, std::ostream& progress)
      : runtime_(runtime), progress_(progress), east_({runtime, runtime}, "east"), west_({runtime, runtime}, "west") {}

  Task<Result<Json>> run() {
    Result<> went = co_await start_regions();
    if (went) went = co_await run_traffic();
    if (!went) co_return fail(went.error());
    co_await let_west_catch_up();
    const auto east = co_await read_holdings(east_.cluster());
    const auto west = co_await read_holdings(west_.cluster());
    if (!east || !west) co_return fail(east ? west.error() : east.error());
    co_return to_json(tally(written_, *east, *west), *east, *west);
  }

  [[nodiscard]] std::string logs() const { return east_.log() + west_.log(); }

 private:
  void say(const std::string& line) {
    const std::chrono::duration<double> elapsed = runtime_.now() - started_;
    progress_ << fmt::format("{:4.1f} s  {}\n", elapsed.count(), line) << std::flush;
  }

  Task<Result<>> start_regions() {
    Result<> went = east_.prepare("");
    if (went) went = co_await east_.start();
    if (went) went = co_await create_demo_topic(east_.cluster());
    if (!went) co_return went;
    say(fmt::format("east is a Kafka node on {}, with the topic '{}' in {} partitions", east_.address(), demo_topic,
                    demo_partitions));
    went = west_.prepare(fmt::format(
        "[clusters.east]\nbootstrap = \"{}\"\n[flows.demo]\nsource = \"east\"\ntarget = \"local\"\ntopics = [\"{}\"]\n",
        east_.address(), demo_topic));
    if (went) went = co_await west_.start();
    if (went) say(fmt::format("west is another on {}, and mirrors east into its own logs", west_.address()));
    co_return went;
  }

  Task<> watch(int seconds) {
    for (int second = 0; second < seconds; ++second) {
      co_await runtime_.sleep(1s);
      const auto mirrored = co_await count_records(west_.cluster());
      say(fmt::format("  written {:>6}   consumed {:>6}   on west {:>6}", written_.size(), consumed_,
                      mirrored ? std::to_string(*mirrored) : "down"));
    }
  }

  Task<Result<>> run_traffic() {
    bool stop = false;
    Result<> produced;
    Result<> consumed;
    TaskGroup clients(runtime_);
    clients.spawn(keep_producing(east_.cluster(), stop, written_), produced);
    clients.spawn(keep_consuming(east_.cluster(), stop, consumed_), consumed);
    say(fmt::format("a producer writes to east, and the group '{}' reads there", demo_group));
    co_await watch(seconds_before_kill);
    west_.kill();
    say("kill -9 west, while the traffic goes on");
    co_await watch(seconds_down);
    if (auto started = co_await west_.start(); !started) co_return started;
    say("west is back");
    co_await watch(seconds_after_restart);
    stop = true;
    co_await clients.join();
    say("the traffic stops");
    co_return produced ? consumed : produced;
  }

  // If it does not, the count shows that.
  Task<> let_west_catch_up() {
    const auto group = co_await read_group(east_.cluster());
    for (const Time deadline = runtime_.now() + catch_up_limit; group && runtime_.now() < deadline;) {
      const auto mirrored = co_await count_records(west_.cluster());
      const auto followed = co_await read_group(west_.cluster());
      if (mirrored && followed && *mirrored >= std::ssize(written_) && *followed == *group) {
        say("west has caught up");
        break;
      }
      co_await runtime_.sleep(50ms);
    }
  }

  net::Runtime& runtime_;
  std::ostream& progress_;
  Time started_ = runtime_.now();
  DemoRegion east_;
  DemoRegion west_;
  std::vector<std::string> written_;
  std::int64_t consumed_ = 0;
};

Task<> run_and_notify(Demo& demo, std::optional<Result<Json>>& result, Signal& ended) {
  result = co_await demo.run();
  ended.notify();
}

// Nothing if `ended` is notified first.
Task<std::optional<Result<Json>>> run_until(Loop& loop, Demo& demo, Signal& ended) {
  std::optional<Result<Json>> result;
  TaskGroup running(loop);
  running.spawn(run_and_notify(demo, result, ended));
  if (!result) co_await ended.wait();
  co_return result;
}

}  // namespace

Exit run_demo(bool json) {
  const auto runtime = net::Runtime::make();
  Signal ended(*runtime);
  runtime->on_signals({SIGINT, SIGTERM, SIGHUP, SIGPIPE}, [&](int /*signal*/) { ended.notify(); });
  Demo demo(*runtime, json ? std::cerr : std::cout);
  const auto result = runtime->run(run_until(*runtime, demo, ended));
  if (!result) {
    std::cerr << "interrupted\n";
    return Exit::failed;
  }
  if (*result) std::cout << (json ? dump(**result, 2) + '\n' : demo_text(**result)) << std::flush;
  if (*result && (**result)["ok"] == true) return Exit::done;
  std::cerr << demo.logs() << (*result ? "" : result->error().text() + '\n');
  return Exit::failed;
}

}  // namespace antipode::app
