#include "benchmarks/measure.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <thread>

#include "benchmarks/console.h"
#include "benchmarks/end_offsets.h"
#include "benchmarks/machine.h"
#include "benchmarks/subject.h"

namespace antipode::benchmarks {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto poll_interval = 25ms;
constexpr auto stall_limit = 90s;
// Late enough for a JVM to have warmed up, and early enough for most partitions to have work left.
constexpr std::int64_t window_start_percent = 40;
constexpr std::int64_t window_end_percent = 95;

struct Reading {
  std::int64_t records = 0;
  Clock::time_point time;
  double mirror_cpu = 0;
  double source_cpu = 0;
  double target_cpu = 0;
  MachineTicks machine;
};

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

// Follows a mirror's progress on the target.
struct Observer {
  // Waits until the target has `wanted` records, and reads the clocks then.
  Reading await(std::int64_t wanted) {
    for (auto deadline = Clock::now() + stall_limit;; std::this_thread::sleep_for(poll_interval)) {
      throw_if_interrupted();
      if (!mirror.running()) throw harness::Failure(fmt::format("it ended after {} records", copied));
      if (advance()) deadline = Clock::now() + stall_limit;
      if (copied >= wanted) break;
      if (Clock::now() > deadline) throw harness::Failure(fmt::format("it stalled after {} records", copied));
    }
    return {.records = copied,
            .time = Clock::now(),
            .mirror_cpu = harness::cpu_seconds_of(mirror.pid()),
            .source_cpu = testbed.source.broker().cpu_seconds(),
            .target_cpu = testbed.target.broker().cpu_seconds(),
            .machine = machine_ticks()};
  }

  bool advance() {
    const auto ends = end_offsets.fetch();
    if (!ends) return false;
    std::int64_t records = 0;
    for (const std::int64_t end : *ends) records += std::max<std::int64_t>(0, end - markers_per_partition);
    return std::exchange(copied, records) < records;
  }

  Testbed& testbed;
  Subject& mirror;
  const EndOffsets& end_offsets;
  int markers_per_partition = 0;
  std::int64_t copied = 0;
};

Measurement between(const Reading& start, const Reading& end, const Backlog& backlog) {
  const double bytes = backlog.value_bytes(end.records - start.records);
  const double window = seconds(end.time - start.time);
  const double ticks = end.machine.total - start.machine.total;
  if (bytes <= 0 || ticks <= 0) throw harness::Failure("the copy was too quick to measure; raise --backlog-mb");
  return {.cpu_seconds_per_gb = (end.mirror_cpu - start.mirror_cpu) / (bytes / gigabyte),
          .mb_per_second = bytes / megabyte / window,
          .window_seconds = window,
          .mirror_cores = (end.mirror_cpu - start.mirror_cpu) / window,
          .source_cores = (end.source_cpu - start.source_cpu) / window,
          .target_cores = (end.target_cpu - start.target_cpu) / window,
          .idle_percent = 100 * (end.machine.idle - start.machine.idle) / ticks};
}

Measurement observe(Observer observer, const Backlog& backlog, Clock::time_point launched) {
  const std::int64_t total = backlog.contents.records;
  const Reading first = observer.await(1);
  const Reading start = observer.await(total * window_start_percent / 100);
  const Reading end = observer.await(total * window_end_percent / 100);
  observer.await(total);
  Measurement measurement = between(start, end, backlog);
  measurement.first_record_seconds = seconds(first.time - launched);
  measurement.peak_resident_mb = static_cast<double>(harness::peak_resident_bytes_of(observer.mirror.pid())) / megabyte;
  return measurement;
}

// Offsets cannot tell, because a mirror that fences again adds markers. For the same reason the last records may be
// late.
void check_complete(const Job& job) {
  const auto compare_counts = [&] {
    const auto found = contents_of(job.testbed.target, job.target_topic()).partition_records;
    const auto& expected = job.backlog.contents.partition_records;
    if (found == expected) return;
    throw harness::Failure(fmt::format("the target's partitions hold {} records, not {}", found, expected));
  };
  harness::retry(compare_counts, 10s);
}

}  // namespace

Measurement measure(Testbed& testbed, const Backlog& backlog, const Contender& contender) {
  static int jobs = 0;
  const harness::ScratchDir scratch("mirror");
  const Job job{.testbed = testbed, .backlog = backlog, .name = fmt::format("run{}", ++jobs), .folder = scratch.path()};
  const harness::Arguments command = contender.prepare(job);
  const EndOffsets end_offsets(testbed.target, job.target_topic());

  const auto launched = Clock::now();
  Subject mirror(command, contender.wrapper, job.folder);
  try {
    const Measurement measurement =
        observe({testbed, mirror, end_offsets, contender.markers_per_partition}, backlog, launched);
    check_complete(job);
    return measurement;
  } catch (const harness::Failure& failure) {
    throw harness::Failure(fmt::format("{}\n{}", failure.what(), harness::last_lines(mirror.log(), 20)));
  }
}

}  // namespace antipode::benchmarks
