#include "app/local_access.h"

#include <fmt/format.h>

#include "app/data_dir.h"

namespace antipode::app {

Task<Result<>> LocalAccess::open(config::Local local, IfMissing if_missing) {
  std::error_code ignored;
  if (if_missing == IfMissing::create || std::filesystem::exists(data_dir_ / "logs", ignored)) {
    const auto locked = co_await lock_data_dir(runtime_, data_dir_);
    if (!locked) co_return {};
  } else if (if_missing == IfMissing::rehearse) {
    temporary_ = std::filesystem::temp_directory_path(ignored) / fmt::format("antipode-{:x}", runtime_.random());
  } else {
    co_return {};
  }
  broker::NodeOptions options{.local = std::move(local), .data_dir = temporary_.empty() ? data_dir_ : temporary_};
  options.store.cleaning_interval = 24h * 365;  // Only a daemon knows what its flows have yet to send.
  auto node = co_await broker::Node::open(runtime_, std::move(options));
  if (!node) co_return fail(node.error());
  node_ = std::move(*node);
  co_return {};
}

Task<Result<>> LocalAccess::close() {
  Result<> stopped;
  if (node_) stopped = co_await node_->stop();
  std::error_code ignored;
  if (!temporary_.empty()) std::filesystem::remove_all(temporary_, ignored);
  co_return stopped;
}

}  // namespace antipode::app
