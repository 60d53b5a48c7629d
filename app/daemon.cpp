#include "app/daemon.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <list>
#include <system_error>

#include "app/control_socket.h"
#include "app/local_node.h"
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

// The lock lasts until the process ends, however it ends.
Result<> lock_data_dir(const std::filesystem::path& data_dir) {
  std::error_code error;
  if (std::filesystem::create_directories(data_dir, error)) {
    std::filesystem::permissions(data_dir, std::filesystem::perms::owner_all, error);
  }
  const int lock = error ? -1 : ::open((data_dir / "lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (lock >= 0 && ::flock(lock, LOCK_EX | LOCK_NB) == 0) return {};
  if (!error) error = {errno, std::generic_category()};
  if (error == std::errc::operation_would_block) {
    return fail(fmt::format("another daemon is using data_dir {}", data_dir.string()),
                "stop it, or give this one another --data-dir");
  }
  return fail(fmt::format("cannot use data_dir {}: {}", data_dir.string(), error.message()),
              "set data_dir or --data-dir to a folder that this user can write");
}

// By default, malloc hands fetch buffers back to the kernel, and faulting them in again would double the cost of a
// copy.
void keep_freed_buffers() {
  ::mallopt(M_MMAP_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe)
  ::mallopt(M_TRIM_THRESHOLD, 48 << 20);  // NOLINT(concurrency-mt-unsafe)
}

class Daemon {
 public:
  Daemon(net::Runtime& runtime, const config::Config& config) : runtime_(runtime), stop_wanted_(runtime) {
    for (const config::Flow& flow : config.flows)
      supervisors_.emplace_back(cluster::Environment{runtime, runtime}, flow, config.data_dir);
    runtime.on_signals({SIGTERM, SIGINT, SIGHUP}, [this](int signal) { on_signal(signal); });
  }

  Task<Result<>> run(bool until_caught_up) {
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
      return question["flow"] == identity(candidate.config());
    });
    if (supervisor == supervisors_.end()) co_return Json::object();
    if (question["ask"] == "status") {
      if (const auto status = co_await inspect(*supervisor)) {
        co_return Json{{"result", to_json(supervisor->config(), *status, question["partitions"] == true,
                                          question["groups"] == true)}};
      }
    } else if (const auto shift = supervisor->shift(); shift && question["ask"] == "offset") {
      co_return translate(shift->flow, question);
    }
    co_return supervisor->failure() ? Json{{"failure", to_json(*supervisor->failure())}} : Json::object();
  }

 private:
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

  Task<Result<>> catch_up() {
    std::list<Result<>> outcomes;
    TaskGroup flows(runtime_);
    for (const mirror::Supervisor& supervisor : supervisors_)
      flows.spawn(mirror::catch_up(runtime_, supervisor), outcomes.emplace_back());
    co_await flows.join();
    stop();
    const auto failure = std::ranges::find(outcomes, false, &Result<>::has_value);
    co_return failure == outcomes.end() ? Result<>() : *failure;
  }

  net::Runtime& runtime_;
  std::list<mirror::Supervisor> supervisors_;
  bool stopping_ = false;
  Signal stop_wanted_;
};

Task<Result<>> run_flows(net::Runtime& runtime, const config::Config& config, bool until_caught_up) {
  Daemon daemon(runtime, config);
  ControlServer server(runtime, [&daemon](Json question) { return daemon.answer(std::move(question)); });
  if (auto listening = server.listen(config.data_dir); !listening) co_return listening;
  co_return co_await daemon.run(until_caught_up);
}

}  // namespace

Task<Result<>> run_daemon(net::Runtime& runtime, const config::Config& config, bool until_caught_up) {
  if (auto locked = lock_data_dir(config.data_dir); !locked) co_return locked;
  keep_freed_buffers();
  if (!config.local) co_return co_await run_flows(runtime, config, until_caught_up);

  const auto node = co_await start_node(runtime, *config.local, config.data_dir);
  if (!node) co_return fail(node.error());
  const auto outcome = co_await run_flows(runtime, config, until_caught_up);
  const auto stopped = co_await (*node)->stop();
  co_return outcome ? stopped : outcome;
}

Json status_question(const config::Flow& flow, bool partitions, bool groups) {
  return {{"ask", "status"}, {"flow", identity(flow)}, {"partitions", partitions}, {"groups", groups}};
}

Json offset_question(const config::Flow& flow, const TopicPartition& at, std::int64_t offset, bool reverse) {
  return {{"ask", "offset"},           {"flow", identity(flow)}, {"topic", at.topic},
          {"partition", at.partition}, {"offset", offset},       {"reverse", reverse}};
}

}  // namespace antipode::app
