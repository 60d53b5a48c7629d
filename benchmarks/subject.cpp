#include "benchmarks/subject.h"

#include <fmt/format.h>

#include <csignal>

#include "benchmarks/console.h"

namespace antipode::benchmarks {
namespace {

harness::Arguments wrapped(const harness::Arguments& command, const std::string& wrapper,
                           const harness::Path& pid_file) {
  if (wrapper.empty()) return command;
  // The inner shell notes its id, and then becomes the command.
  harness::Arguments whole{"sh", "-c", "exec " + wrapper + R"( "$@")", "sh",
                           "sh", "-c", R"(echo $$ >"$0"; exec "$@")",  pid_file};
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

}  // namespace

Subject::Subject(const harness::Arguments& command, const std::string& wrapper, const harness::Path& folder)
    : log_file_(folder / "log"),
      pid_file_(folder / "pid"),
      process_(wrapped(command, wrapper, pid_file_), log_file_, log_file_),
      pid_(process_.pid()) {
  if (wrapper.empty()) return;
  harness::wait_until("the wrapper starts its command",
                      [&] { return !running() || harness::read_file(pid_file_).ends_with('\n'); });
  if (!running()) throw harness::Failure(fmt::format("`{}` has ended:\n{}", wrapper, harness::last_lines(log(), 20)));
  pid_ = std::stoi(harness::read_file(pid_file_));
}

Subject::~Subject() {
  if (pid_ == process_.pid() || !running()) return;
  // A wrapper is left to end by itself, so that it can write its results.
  kill(pid_, SIGTERM);
  try {
    process_.wait();
  } catch (const harness::Failure& failure) {
    progress(failure.what());
    kill(pid_, SIGKILL);
  }
}

}  // namespace antipode::benchmarks
