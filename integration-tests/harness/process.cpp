#include "integration-tests/harness/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <ctime>
#include <thread>

namespace antipode::harness {
namespace {

constexpr int cannot_execute = 127;

// Runs between fork and exec, where a program with threads must not allocate.
[[noreturn]] void become(char* const* command, const char* stdout_file, const char* stderr_file, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(cannot_execute);
  constexpr int append = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC;
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open(stdout_file, append, 0600), STDOUT_FILENO);
  dup2(open(stderr_file, append, 0600), STDERR_FILENO);
  execvp(command[0], command);
  _exit(cannot_execute);
}

std::int64_t memory_of(pid_t pid, std::string_view label) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid));
  const std::size_t at = status.find(label);
  if (at == std::string::npos) throw Failure(fmt::format("process {} has ended", pid));
  return std::stoll(status.substr(at + label.size())) * 1024;
}

}  // namespace

Process::Process(Arguments command, const Path& stdout_file, const Path& stderr_file) : program_(command.at(0)) {
  std::vector<char*> pointers;
  for (std::string& argument : command) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw Failure("cannot start " + program_);
  if (pid_ == 0) become(pointers.data(), stdout_file.c_str(), stderr_file.c_str(), parent);
}

void Process::reap(int options) {
  int raw = 0;
  if (status_ || waitpid(pid_, &raw, options) != pid_) return;
  status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
}

bool Process::running() {
  reap(WNOHANG);
  return !status_;
}

int Process::wait(Duration limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (running() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(5ms);
  if (!status_) throw Failure(fmt::format("{} is still running after {} ms", program_, limit.count()));
  return *status_;
}

int Process::stop(Duration limit) {
  signal(SIGTERM);
  return wait(limit);
}

void Process::kill() {
  signal(SIGKILL);
  reap(0);
}

void Process::freeze() const { signal(SIGSTOP); }
void Process::thaw() const { signal(SIGCONT); }

void Process::signal(int number) const {
  // Once reaped, the id may belong to another process.
  if (!status_) ::kill(pid_, number);
}

std::int64_t Process::resident_bytes() const { return memory_of(pid_, "VmRSS:"); }
std::int64_t Process::peak_resident_bytes() const { return peak_resident_bytes_of(pid_); }
double Process::cpu_seconds() const { return cpu_seconds_of(pid_); }

std::int64_t peak_resident_bytes_of(pid_t pid) { return memory_of(pid, "VmHWM:"); }

double cpu_seconds_of(pid_t pid) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) {
    throw Failure(fmt::format("process {} has ended", pid));
  }
  return static_cast<double>(used.tv_sec) + (static_cast<double>(used.tv_nsec) / 1e9);
}

Finished run_to_end(Arguments command, Duration limit) {
  const ScratchDir scratch("command");
  const Path out = scratch.path() / "out";
  const Path err = scratch.path() / "err";
  Process process(std::move(command), out, err);
  try {
    const int status = process.wait(limit);
    return {.status = status, .out = read_file(out), .err = read_file(err)};
  } catch (const Failure& failure) {
    throw Failure(fmt::format("{}\n{}", failure.what(), last_lines(read_file(err), 40)));
  }
}

std::string output_of(const Arguments& command, Duration limit) {
  Finished finished = run_to_end(command, limit);
  if (finished.status != 0) {
    throw Failure(fmt::format("{} exited with {}\n{}{}", command.at(0), finished.status, last_lines(finished.out, 20),
                              last_lines(finished.err, 40)));
  }
  return std::move(finished.out);
}

}  // namespace antipode::harness
