#include "benchmarks/console.h"

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <stdexcept>

namespace antipode::benchmarks {
namespace {

std::atomic<bool> interrupted = false;

void note_interrupt(int number) {
  interrupted = true;
  std::signal(number, SIG_DFL);
}

}  // namespace

void progress(std::string_view line) {
  static const auto start = std::chrono::steady_clock::now();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::println(stderr, "[{:4.0f} s] {}", elapsed.count(), line);
}

void catch_interrupts() {
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, note_interrupt);
}

void throw_if_interrupted() {
  if (interrupted) throw std::runtime_error("interrupted");
}

}  // namespace antipode::benchmarks
