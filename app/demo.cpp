#include "app/demo.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <csignal>
#include <iostream>
#include <ranges>

#include "app/demo_region.h"
#include "app/demo_traffic.h"
#include "app/results.h"
#include "net/runtime.h"

namespace antipode::app {
namespace {

constexpr Duration outage_before_kill = 500ms;
constexpr Duration follow_limit = 30s;

Json to_json(const Tally& tally) {
  return {{"ok", tally.right()},
          {"acknowledged", tally.acknowledged},
          {"lost", tally.lost},
          {"stranded", tally.stranded},
          {"duplicated", tally.duplicated},
          {"skipped", tally.skipped},
          {"reread_at_failover", tally.reread_at_failover},
          {"reread_at_failback", tally.reread_at_failback}};
}

std::string demo_text(const Json& result) {
  std::string text = "\nCounted from the clients' own records:\n";
  const auto add = [&](const char* label, const char* key, const std::string& meaning) {
    text += fmt::format("  {:<20}{:>7}   {}\n", label, dump(result[key]), meaning);
  };
  add("acknowledged", "acknowledged", "by either region");
  add("lost", "lost", "acknowledged, and now missing in either region");
  add("stranded", "stranded", fmt::format("cut off when east died, and saved in '{}.stranded'", demo_topic));
  add("duplicated", "duplicated", "stored twice");
  add("skipped", "skipped", "never processed");
  add("re-read at failover", "reread_at_failover", "processed in east's last moments, and again on west");
  add("re-read at failback", "reread_at_failback", "processed on west, and again on east");
  return text + (result["ok"] == true ? "Nothing was lost, duplicated or skipped.\n" : "These counts are NOT right.\n");
}

class Demo {
 public:
  Demo(net::Runtime& runtime, std::ostream& progress)
      : runtime_(runtime), progress_(progress), east_({runtime, runtime}, "east"), west_({runtime, runtime}, "west") {}

  Task<Result<Json>> run() {
    Result<> went = co_await start_regions();
    if (went) went = co_await lose_east();
    if (went) went = co_await fail_over();
    if (went) went = co_await fail_back();
    if (went) went = co_await read_back();
    co_return went.transform([this] { return to_json(tally(records_)); });
  }

  [[nodiscard]] std::string logs() const { return east_.log() + west_.log(); }

 private:
  // Destroying them is a crash.
  struct Clients {
    explicit Clients(Loop& loop) : producer(loop), consumer(loop) {}

    bool stop_producer = false;
    bool stop_consumer = false;
    Result<> produced;
    Result<> consumed;
    TaskGroup producer;
    TaskGroup consumer;
  };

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
        "[clusters.east]\nbootstrap = \"{}\"\n[flows.dr]\nsource = \"east\"\ntarget = \"local\"\ntopics = [\"{}\"]\n",
        east_.address(), demo_topic));
    if (went) went = co_await west_.start();
    if (went) say(fmt::format("west is another on {}, and its flow 'dr' mirrors east", west_.address()));
    co_return went;
  }

  Task<Result<>> lose_east() {
    if (auto started = co_await start_clients(east_); !started) co_return started;
    for (const Time deadline = runtime_.now() + follow_limit;; co_await runtime_.sleep(50ms)) {
      const auto followed = co_await read_group(west_.cluster());
      if (followed && !followed->empty()) break;
      if (runtime_.now() >= deadline) co_return fail("the group's positions did not reach west");
    }
    co_await watch(3);
    say("west loses touch with east, so the newest orders do not arrive");
    west_.freeze(true);
    co_await runtime_.sleep(outage_before_kill);
    const Result<> ran = clients_->produced ? clients_->consumed : clients_->produced;
    clients_.reset();
    east_.kill();
    west_.freeze(false);
    say("kill -9 east, and its clients with it");
    co_return ran;
  }

  Task<Result<>> fail_over() {
    Result<> went = co_await command("failover dr --to west --yes");
    if (went) went = co_await start_clients(west_);
    if (went) co_await watch(2);
    if (went) went = co_await east_.start();
    if (went) say("east is back");
    if (went) went = co_await command("reverse dr --to east --stranded save --yes");
    if (went) co_await watch(1);
    co_return went;
  }

  Task<Result<>> fail_back() {
    Result<> went = co_await stop_clients();
    records_.before_failback = records_.processed.size();
    if (went) went = co_await command("promote dr --to east --idle 1s --yes");
    if (went) went = co_await start_clients(east_);
    if (went) went = co_await command("reverse dr --to west --yes");
    if (went) co_await watch(2);
    if (went) went = co_await stop_clients();
    if (went) went = co_await command("verify dr");
    co_return went;
  }

  Task<Result<>> read_back() {
    const auto on_east = co_await read_orders(east_.cluster(), demo_topic);
    const auto on_west = co_await read_orders(west_.cluster(), demo_topic);
    const auto stranded = co_await read_orders(west_.cluster(), fmt::format("{}.stranded", demo_topic));
    for (const auto& [read, kept] :
         {std::pair{&on_east, &records_.on_east}, {&on_west, &records_.on_west}, {&stranded, &records_.stranded}}) {
      if (!*read) co_return fail(read->error());
      *kept = **read;
    }
    co_return {};
  }

  Task<Result<>> command(std::string line) {
    say("$ antipode " + line);
    const auto output = co_await west_.run(std::ranges::to<std::vector<std::string>>(std::views::split(line, ' ')));
    if (!output) co_return fail(output.error());
    for (const auto part : std::views::split(*output, '\n')) {
      if (!part.empty()) progress_ << fmt::format("{:10}{}\n", "", std::string_view(part));
    }
    co_return {};
  }

  Task<Result<>> start_clients(DemoRegion& region) {
    cluster::Cluster& cluster = region.cluster();
    if (auto refreshed = co_await cluster.refresh(); !refreshed) co_return refreshed;
    Clients& clients = clients_.emplace(runtime_);
    clients.producer.spawn(keep_producing(cluster, clients.stop_producer, sent_, records_.acknowledged),
                           clients.produced);
    clients.consumer.spawn(keep_consuming(cluster, clients.stop_consumer, records_.processed), clients.consumed);
    say(fmt::format("a producer writes to {}, and the group '{}' reads there", region.name(), demo_group));
    co_return {};
  }

  Task<Result<>> stop_clients() {
    clients_->stop_producer = true;
    co_await clients_->producer.join();
    clients_->stop_consumer = true;
    co_await clients_->consumer.join();
    say("the clients stop");
    co_return clients_->produced ? clients_->consumed : clients_->produced;
  }

  Task<> watch(int seconds) {
    for (int second = 0; second < seconds; ++second) {
      co_await runtime_.sleep(1s);
      say(fmt::format("  acknowledged {:>6}   processed {:>6}", records_.acknowledged.size(),
                      records_.processed.size()));
    }
  }

  net::Runtime& runtime_;
  std::ostream& progress_;
  Time started_ = runtime_.now();
  DemoRegion east_;
  DemoRegion west_;
  ClientRecords records_;
  std::int64_t sent_ = 0;
  std::optional<Clients> clients_;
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
