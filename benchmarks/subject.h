#pragma once

#include <string>

#include "integration-tests/harness/process.h"

namespace antipode::benchmarks {

// A process to measure, which may run under a wrapper such as a profiler. Stopped when its object goes.
class Subject {
 public:
  // `wrapper` is empty, or a shell command that runs its further arguments. Output goes to a file in `folder`.
  Subject(const harness::Arguments& command, const std::string& wrapper, const harness::Path& folder);
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;
  ~Subject();

  // Of the command itself, never of its wrapper.
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running() { return process_.running(); }
  [[nodiscard]] std::string log() const { return harness::read_file(log_file_); }

 private:
  harness::Path log_file_;
  harness::Path pid_file_;
  harness::Process process_;
  pid_t pid_;
};

}  // namespace antipode::benchmarks
