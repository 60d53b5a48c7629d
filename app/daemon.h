#pragma once

#include "app/results.h"
#include "config/config.h"
#include "net/runtime.h"

namespace antipode::app {

// Runs the local logs and every flow until SIGTERM or SIGINT, or until each flow has caught up, and answers commands
// meanwhile.
Task<Result<>> run_daemon(net::Runtime& runtime, const config::Config& config, bool until_caught_up);

// The questions that a daemon answers with {"result": ...} or {"error": ...} if it runs the flow, and otherwise with
// {"failure": ...} if it has tried to.
[[nodiscard]] Json status_question(const config::Flow& flow, bool partitions, bool groups);
[[nodiscard]] Json offset_question(const config::Flow& flow, const TopicPartition& at, std::int64_t offset,
                                   bool reverse);

}  // namespace antipode::app
