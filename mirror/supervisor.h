#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>

#include "mirror/flow.h"
#include "mirror/worker.h"

namespace antipode::mirror {

// Keeps one flow running in a daemon. Whatever a worker cannot recover from, this mends by starting afresh from the
// journal; and while another daemon runs the flow, this stands by.
class Supervisor {
 public:
  // One spell of working. It lives for as long as anyone holds it, but `worker` goes as soon as it has ended.
  struct Shift {
    Shift(cluster::Environment environment, config::Flow config, const std::filesystem::path& data_dir)
        : flow(environment, std::move(config), data_dir) {}

    Flow flow;
    std::optional<cluster::Lease> lease;
    std::optional<Worker> worker;
  };

  // With `forward`, which must outlive this, it does nothing until that flow has been reversed.
  Supervisor(cluster::Environment environment, config::Flow config, std::filesystem::path data_dir,
             const Supervisor* forward = nullptr);

  Task<> stop();

  [[nodiscard]] const config::Flow& config() const { return config_; }
  // Whether this is a way back that was never taken, as far as is known.
  [[nodiscard]] bool dormant() const;
  // Null unless this daemon is running the flow.
  [[nodiscard]] std::shared_ptr<Shift> shift() const { return shift_ && shift_->worker ? shift_ : nullptr; }
  // Why the flow is not running here, unless it is starting or standing by.
  [[nodiscard]] const std::optional<offsets::Notice>& failure() const { return failure_; }

 private:
  Task<> run();
  Task<Error> work(Shift& shift);

  cluster::Environment environment_;
  config::Flow config_;
  std::filesystem::path data_dir_;
  const Supervisor* forward_;  // Null once it has been reversed.
  std::uint64_t worker_id_;
  bool has_worked_ = false;
  std::optional<offsets::Notice> failure_;
  std::shared_ptr<Shift> shift_;
  std::optional<TaskGroup> tasks_;
};

}  // namespace antipode::mirror
