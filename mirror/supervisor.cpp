#include "mirror/supervisor.h"

#include <fmt/format.h>

#include "base/log.h"

namespace antipode::mirror {

Supervisor::Supervisor(cluster::Environment environment, config::Flow config, std::filesystem::path data_dir,
                       const Supervisor* forward)
    : environment_(environment),
      config_(std::move(config)),
      data_dir_(std::move(data_dir)),
      forward_(forward),
      worker_id_(environment.loop.random()),
      tasks_(environment.loop) {
  tasks_->spawn(run());
}

bool Supervisor::dormant() const {
  return forward_ != nullptr && !(forward_->shift_ && forward_->shift_->flow.has_way_back());
}

Task<> Supervisor::run() {
  while (dormant()) co_await environment_.loop.sleep(200ms);
  forward_ = nullptr;
  for (Backoff backoff;;) {
    shift_ = std::make_shared<Shift>(environment_, config_, data_dir_);
    const Error error = co_await work(*shift_);
    const offsets::Notice notice = notice_of(error, shift_->flow.side_of(error));
    if (failure_ != notice) log::error("{}: {}\n  fix: {}", config_.name, notice.message, notice.fix);
    failure_ = notice;
    shift_->worker.reset();
    shift_.reset();
    co_await backoff.wait(environment_.loop);
  }
}

Task<Error> Supervisor::work(Shift& shift) {
  Flow& flow = shift.flow;
  if (auto attached = co_await flow.attach(Flow::Access::work); !attached) co_return attached.error();
  if (config_.backward && !flow.has_journal()) {
    co_return Error{.what = fmt::format("the journal of the way back is not on '{}'", config_.target.name),
                    .fix = "check its `bootstrap`"};
  }
  // `reverse` writes this record last.
  while (config_.backward && flow.state().flow.empty() && !flow.journal().broken())
    co_await flow.journal().changed().wait();
  cluster::Lease& lease = shift.lease.emplace(flow.journal(), worker_id_);
  // A daemon that has just started takes over at once: most likely its predecessor has crashed.
  if (has_worked_) {
    failure_.reset();
    co_await lease.stand_by();
  }
  if (auto acquired = co_await lease.acquire(); !acquired) co_return acquired.error();
  has_worked_ = true;
  failure_.reset();
  if (!flow.state().all_ended())
    log::info("{}: mirroring '{}' into '{}'", config_.name, config_.source.name, config_.target.name);
  shift.worker.emplace(flow, lease);
  while (!flow.source().replaced()) {
    if (auto kept = co_await lease.keep(); !kept) co_return kept.error();
  }
  co_return Error{.what = fmt::format("'{}' is now another cluster", config_.source.name),
                  .fix = "check its `bootstrap`"};
}

Task<> Supervisor::stop() {
  tasks_.reset();
  if (!shift_) co_return;
  if (shift_->worker) co_await shift_->worker->stop();
  shift_->worker.reset();
  if (shift_->flow.has_journal()) co_await shift_->flow.journal().save_index();
}

}  // namespace antipode::mirror
