#include "app/progress_meter.h"

#include <fmt/format.h>

namespace antipode::app {
namespace {

constexpr int bar_width = 30;
constexpr Duration line_period = 5s;
constexpr std::string_view clear_line = "\r\x1b[K";

std::string roughly(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

std::string ProgressMeter::update(double done, Time now) {
  const bool first = !started_;
  if (first) {
    started_ = now;
    done_at_start_ = done;
  }
  std::string state = fmt::format("{}%", static_cast<int>(100 * done));
  if (done > done_at_start_) {
    const std::chrono::duration<double> taken = now - *started_;
    state += fmt::format(", {} left", roughly(taken.count() * (1 - done) / (done - done_at_start_)));
  }
  if (terminal_) {
    const std::string filled(static_cast<std::size_t>(done * bar_width), '#');
    return fmt::format("{}{} [{:.<{}}] {}", clear_line, activity_, filled, bar_width, state);
  }
  if (!first && now - printed_ < line_period) return "";
  printed_ = now;
  return fmt::format("{}: {}\n", activity_, state);
}

std::string ProgressMeter::finish() const { return terminal_ && started_ ? std::string(clear_line) : ""; }

}  // namespace antipode::app
