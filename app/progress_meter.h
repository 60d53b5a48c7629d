#pragma once

#include <string>

#include "base/loop.h"

namespace antipode::app {

// Gives what to print as a long job goes on: a bar that is redrawn on a terminal, and otherwise a line now and then.
class ProgressMeter {
 public:
  ProgressMeter(std::string activity, bool terminal) : activity_(std::move(activity)), terminal_(terminal) {}

  // `done` is from 0 to 1. Often empty.
  [[nodiscard]] std::string update(double done, Time now);
  // Removes the bar.
  [[nodiscard]] std::string finish() const;

 private:
  std::string activity_;
  bool terminal_;
  std::optional<Time> started_;
  double done_at_start_ = 0;
  Time printed_;
};

}  // namespace antipode::app
