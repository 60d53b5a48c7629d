#include "app/data_dir.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <system_error>

#include "app/control_socket.h"

namespace antipode::app {
namespace {

constexpr Duration patience = 15s;

}  // namespace

Task<Result<>> lock_data_dir(net::Runtime& runtime, std::filesystem::path data_dir) {
  std::error_code error;
  if (std::filesystem::create_directories(data_dir, error)) {
    std::filesystem::permissions(data_dir, std::filesystem::perms::owner_all, error);
  }
  const int lock = error ? -1 : ::open((data_dir / "lock").c_str(), O_CREAT | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
  for (const Time deadline = runtime.now() + patience;; co_await runtime.sleep(20ms)) {
    if (lock >= 0 && ::flock(lock, LOCK_EX | LOCK_NB) == 0) co_return {};
    if (!error) error = {errno, std::generic_category()};
    if (error != std::errc::operation_would_block) {
      co_return fail(fmt::format("cannot use data_dir {}: {}", data_dir.string(), error.message()),
                     "set data_dir or --data-dir to a folder that this user can write");
    }
    const auto answer = co_await ask_daemon(runtime, data_dir, Json::object());
    if (answer || runtime.now() >= deadline) break;
  }
  ::close(lock);
  co_return fail(fmt::format("another daemon is using data_dir {}", data_dir.string()),
                 "stop it, or give this one another --data-dir");
}

}  // namespace antipode::app
