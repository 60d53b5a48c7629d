#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "app/results.h"
#include "net/runtime.h"

// One JSON question and one answer for each connection to a Unix socket in data_dir.
namespace antipode::app {

class ControlServer {
 public:
  using Handler = std::function<Task<Json>(Json)>;

  ControlServer(net::Runtime& runtime, Handler handler)
      : runtime_(runtime), handler_(std::move(handler)), tasks_(runtime) {}

  // The caller holds the folder's lock, so a socket that is already there is stale.
  Result<> listen(const std::filesystem::path& data_dir);

 private:
  Task<> serve(const net::Runtime::Accept& accept);

  net::Runtime& runtime_;
  Handler handler_;
  TaskGroup tasks_;
  std::shared_ptr<void> listening_;
};

// Nothing if no daemon answers there.
Task<std::optional<Json>> ask_daemon(net::Runtime& runtime, std::filesystem::path data_dir, Json question);

}  // namespace antipode::app
