#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "integration-tests/harness/files.h"
#include "integration-tests/harness/wait.h"

namespace antipode::harness {

using Arguments = std::vector<std::string>;

// A child process. It is killed when its object goes, and when the thread that started it ends, even by a crash.
class Process {
 public:
  // Output is appended to the two files, which may be the same.
  Process(Arguments command, const Path& stdout_file, const Path& stderr_file);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { kill(); }

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running();
  // The exit status, or 128 plus the number of the signal that ended it. Throws if it outlasts `limit`.
  int wait(Duration limit = patience);
  // Sends SIGTERM and waits.
  int stop(Duration limit = patience);
  // Sends SIGKILL and waits.
  void kill();
  void freeze() const;
  void thaw() const;

  // These only while it runs.
  [[nodiscard]] std::int64_t resident_bytes() const;
  [[nodiscard]] std::int64_t peak_resident_bytes() const;
  [[nodiscard]] double cpu_seconds() const;

 private:
  void signal(int number) const;
  void reap(int options);

  std::string program_;
  pid_t pid_ = -1;
  std::optional<int> status_;
};

// The same measures of any process. CPU is user plus system time, of all threads.
[[nodiscard]] std::int64_t peak_resident_bytes_of(pid_t pid);
[[nodiscard]] double cpu_seconds_of(pid_t pid);

struct Finished {
  int status = 0;
  std::string out;
  std::string err;
};

Finished run_to_end(Arguments command, Duration limit = 2 * patience);
// The command's stdout. Throws unless it exits with 0.
std::string output_of(const Arguments& command, Duration limit = 2 * patience);

}  // namespace antipode::harness
