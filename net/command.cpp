#include "net/command.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <system_error>

namespace antipode::net {
namespace {

using namespace std::chrono_literals;

Result<pid_t> spawn(std::vector<std::string>& command, int out) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // Our sockets are logged in, and must close when we close them.
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const int descriptor = std::stoi(entry.path().filename());
    if (descriptor > STDERR_FILENO) posix_spawn_file_actions_addclose(&files, descriptor);
  }
  // librdkafka's threads block every signal, and we ignore SIGPIPE: the child would inherit both.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front(), &files, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return fail(fmt::format("cannot be run: {}", std::generic_category().message(error)));
  return child;
}

// Ends with the child, not with its output, which a process that it leaves behind may hold open.
Result<std::string> collect(pid_t child, int from, std::chrono::milliseconds max_time, std::size_t max_bytes) {
  const auto deadline = std::chrono::steady_clock::now() + max_time;
  std::string output;
  std::array<char, 4096> piece{};
  int status = 0;
  for (pollfd readable{.fd = from, .events = POLLIN};; ::poll(&readable, 1, 10)) {
    const bool ended = ::waitpid(child, &status, WNOHANG) != 0;
    ssize_t count = 0;
    while (output.size() <= max_bytes && (count = ::read(from, piece.data(), piece.size())) > 0) {
      output.append(piece.data(), count);
    }
    if (count == 0) readable.fd = -1;
    if (output.size() > max_bytes || (!ended && std::chrono::steady_clock::now() >= deadline)) {
      if (!ended && ::kill(-child, SIGKILL) == 0) ::waitpid(child, &status, 0);
      return fail(output.size() > max_bytes ? fmt::format("printed more than {} bytes", max_bytes)
                                            : fmt::format("did not end within {} s", max_time / 1s));
    }
    if (ended) break;
  }
  if (WIFSIGNALED(status)) return fail(fmt::format("was ended by signal {}", WTERMSIG(status)));
  if (WEXITSTATUS(status) != 0) return fail(fmt::format("failed with exit status {}", WEXITSTATUS(status)));
  return output;
}

}  // namespace

Result<std::string> output_of(std::vector<std::string> command, std::chrono::milliseconds max_time,
                              std::size_t max_bytes) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return fail(fmt::format("cannot run {}: {}", command.front(), std::generic_category().message(errno)));
  }
  const int from = ends[0];
  const int to = ends[1];
  ::fcntl(from, F_SETFL, O_NONBLOCK);
  const auto child = spawn(command, to);
  ::close(to);
  auto output = child.and_then([&](pid_t started) { return collect(started, from, max_time, max_bytes); });
  ::close(from);
  if (!output) return fail(fmt::format("{} {}", command.front(), output.error().what), "run it by hand to see why");
  return output;
}

}  // namespace antipode::net
