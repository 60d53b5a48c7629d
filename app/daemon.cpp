#include "app/daemon.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <csignal>
#include <ctime>
#include <list>

#include "app/control_socket.h"
#include "app/data_dir.h"
#include "app/local_node.h"
#include "app/retention_holds.h"
#include "base/log.h"
#include "mirror/inspect.h"
#include "mirror/supervisor.h"

namespace antipode::app {
namespace {

// Two files may share a data_dir and a flow's name, and yet mean other clusters.
std::string identity(const config::Flow& flow) {
  const auto addresses = [](const config::Cluster& cluster) {
    return cluster.bootstrap.value_or(std::vector<Address>{});
  };
  return fmt::format("{} {} {} {}", flow.name, flow.id.value_or(""), addresses(flow.source), addresses(flow.target));
}

// By default, malloc hands fetch buffers back to the kernel, and faulting them in again would double the cost of a
// copy.
void keep_freed_buffers() {
  ::mallopt(M_MMAP_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe)
  ::mallopt(M_TRIM_THRESHOLD, 48 << 20);  // NOLINT(concurrency-mt-unsafe)
}

// Hands back what `keep_freed_buffers` has kept, after a second with next to no work.
Task<> free_buffers_when_idle(Loop& loop) {
  // Only the first arena shrinks to its last byte in use.
  ::mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe)
  for (bool was_busy = true;;) {
    const std::clock_t before = std::clock();
    co_await loop.sleep(1s);
    const bool busy = std::clock() - before > CLOCKS_PER_SEC / 100;
    if (std::exchange(was_busy, busy) && !busy) ::malloc_trim(0);
  }
}

class Daemon {
 public:
  Daemon(net::Runtime& runtime, const config::Config& config)
      : runtime_(runtime), config_(config), stop_wanted_(runtime) {}

  Task<Result<>> run(bool until_caught_up) {
    if (config_.local) {
      auto node = co_await start_node(runtime_, *config_.local, config_.data_dir,
                                      [this](const storage::Store& store) { hold_unsent(store, supervisors_); });
      if (!node) co_return fail(node.error());
      node_ = std::move(*node);
    }
    const auto outcome = co_await run_flows(until_caught_up);
    Result<> stopped;
    if (node_) stopped = co_await node_->stop();
    co_return outcome ? stopped : outcome;
  }

 private:
  Task<Result<>> run_flows(bool until_caught_up) {
    const cluster::Environment environment{runtime_, runtime_, node_ ? &node_->network() : nullptr};
    for (const config::Flow& flow : config_.flows) {
      const mirror::Supervisor& forward = supervisors_.emplace_back(environment, flow, config_.data_dir);
      supervisors_.emplace_back(environment, flow.reversed(), config_.data_dir, &forward);
    }
    runtime_.on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int signal) { on_signal(signal); });
    ControlServer server(runtime_, [this](Json question) { return answer(std::move(question)); });
    if (auto listening = server.listen(config_.data_dir); !listening) co_return listening;

    Result<> outcome;
    {
      TaskGroup watching(runtime_);
      if (until_caught_up) {
        outcome = fail("stopped before catching up");
        watching.spawn(catch_up(), outcome);
      }
      while (!stopping_) co_await stop_wanted_.wait();
    }
    log::info("stopping");
    TaskGroup stops(runtime_);
    for (mirror::Supervisor& supervisor : supervisors_) stops.spawn(supervisor.stop());
    co_await stops.join();
    co_return outcome;
  }

  Task<Json> answer(Json question) {
    const auto supervisor = std::ranges::find_if(supervisors_, [&](const mirror::Supervisor& candidate) {
      return !candidate.config().backward && question["flow"] == identity(candidate.config());
    });
    if (supervisor == supervisors_.end()) co_return Json::object();
    if (question["ask"] == "status") {
      if (const auto status = co_await inspect(*supervisor, *std::next(supervisor))) {
        co_return Json{{"result", to_json(supervisor->config(), *status, question["partitions"] == true,
                                          question["groups"] == true)}};
      }
    } else if (const auto shift = supervisor->shift();
               shift && question["ask"] == "offset" && std::next(supervisor)->dormant()) {
      co_return translate(shift->flow, question);
    }
    co_return supervisor->failure() ? Json{{"failure", to_json(*supervisor->failure())}} : Json::object();
  }

  static Json translate(mirror::Flow& flow, const Json& question) try {
    const auto translated =
        mirror::translate(flow.config().name, flow.state(), {question.at("topic"), question.at("partition")},
                          question.at("offset"), question.at("reverse"));
    if (translated) return {{"result", to_json(*translated)}};
    return {{"error", to_json(offsets::Notice{.message = translated.error().what, .fix = translated.error().fix})}};
  } catch (const Json::exception&) {
    return Json::object();  // From another release, perhaps. It then does the work itself.
  }

  void on_signal(int signal) {
    if (signal == SIGHUP) {
      log::warning("this version reads its configuration only at the start; restart it to apply changes");
    } else {
      stop();
    }
  }

  void stop() {
    stopping_ = true;
    stop_wanted_.notify();
  }

  Task<Result<>> catch_up(const mirror::Supervisor& forward, const mirror::Supervisor& backward) {
    const auto outcome = co_await mirror::catch_up(runtime_, forward);
    if (backward.dormant()) co_return outcome;
    const auto back = co_await mirror::catch_up(runtime_, backward);
    co_return outcome ? back : outcome;
  }

  Task<Result<>> catch_up() {
    std::list<Result<>> outcomes;
    TaskGroup flows(runtime_);
    for (auto forward = supervisors_.begin(); forward != supervisors_.end(); std::advance(forward, 2))
      flows.spawn(catch_up(*forward, *std::next(forward)), outcomes.emplace_back());
    co_await flows.join();
    stop();
    const auto failure = std::ranges::find(outcomes, false, &Result<>::has_value);
    co_return failure == outcomes.end() ? Result<>() : *failure;
  }

  net::Runtime& runtime_;
  const config::Config& config_;
  std::unique_ptr<broker::Node> node_;
  std::list<mirror::Supervisor> supervisors_;  // Each flow, followed by its way back.
  bool stopping_ = false;
  Signal stop_wanted_;
};

}  // namespace

Task<Result<>> run_daemon(net::Runtime& runtime, const config::Config& config, bool until_caught_up) {
  if (auto locked = co_await lock_data_dir(runtime, config.data_dir); !locked) co_return locked;
  keep_freed_buffers();
  TaskGroup upkeep(runtime);
  if (config.local) upkeep.spawn(free_buffers_when_idle(runtime));
  Daemon daemon(runtime, config);
  co_return co_await daemon.run(until_caught_up);
}

Json status_question(const config::Flow& flow, bool partitions, bool groups) {
  return {{"ask", "status"}, {"flow", identity(flow)}, {"partitions", partitions}, {"groups", groups}};
}

Json offset_question(const config::Flow& flow, const TopicPartition& at, std::int64_t offset, bool reverse) {
  return {{"ask", "offset"},           {"flow", identity(flow)}, {"topic", at.topic},
          {"partition", at.partition}, {"offset", offset},       {"reverse", reverse}};
}

}  // namespace antipode::app
