#include "benchmarks/mirror_benchmark.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "benchmarks/console.h"
#include "benchmarks/machine.h"
#include "benchmarks/measure.h"
#include "benchmarks/report.h"

namespace antipode::benchmarks {
namespace {

std::vector<Workload> chosen_workloads(const MirrorOptions& options) {
  std::vector<Workload> chosen;
  for (Workload workload : all_workloads()) {
    if (options.backlog_mb > 0) workload.backlog_mb = options.backlog_mb;
    if (options.workloads.empty() ? workload.by_default : std::ranges::contains(options.workloads, workload.name)) {
      chosen.push_back(std::move(workload));
    }
  }
  return chosen;
}

std::vector<std::string> chosen_binaries(const MirrorOptions& options) {
  if (std::ranges::all_of(options.contenders, [](const std::string& name) { return name.starts_with("mm2"); }))
    return {};
  if (options.binaries.empty()) return {harness::locate("ANTIPODE_BINARY", "antipode").string()};
  return options.binaries;
}

std::vector<Contender> chosen_contenders(const MirrorOptions& options) {
  std::vector<Contender> chosen;
  for (const std::string& binary : chosen_binaries(options)) {
    for (const auto& [name, transport] : {std::pair{"antipode", "direct"}, std::pair{"librdkafka", "librdkafka"}}) {
      if (!std::ranges::contains(options.contenders, name)) continue;
      chosen.push_back(antipode_contender(binary, transport, options.wrapper, options.repeats));
      if (options.binaries.size() > 1) chosen.back().name = fmt::format("{}, {}", binary, transport);
    }
  }
  if (std::ranges::contains(options.contenders, "mm2-tuned"))
    chosen.push_back(tuned_mm2_contender(options.mm2_producer));
  if (std::ranges::contains(options.contenders, "mm2-stock")) chosen.push_back(stock_mm2_contender());
  return chosen;
}

std::string version_printed_by(const harness::Arguments& command) {
  const std::string text = harness::output_of(command);
  return text.substr(0, text.find('\n'));
}

std::string describe_setting(const MirrorOptions& options) {
  std::string text = fmt::format(
      "- Machine: {}\n- Brokers and MM2: Kafka {} on {}\n", describe_machine(), harness::default_kafka_version,
      version_printed_by(harness::java_command(harness::default_kafka_version, {}, {"--version"})));
  for (const std::string& binary : chosen_binaries(options)) {
    text += fmt::format("- Antipode: {}\n", version_printed_by({binary, "--version"}));
  }
  return text;
}

std::string describe(const Backlog& backlog) {
  const Contents& contents = backlog.contents;
  const double bytes = backlog.value_bytes(contents.records);
  return fmt::format(
      "{:.0f} MB of {} B JSON records in {} partitions; {:.1f} records per batch; codec {}, ratio {:.1f}",
      bytes / megabyte, backlog.workload.record_bytes, partition_count, contents.records_per_batch(),
      backlog.workload.codec, bytes / static_cast<double>(contents.stored_bytes));
}

// A failure is noted rather than thrown, so that it does not cost the others their results.
void run_once(Testbed& testbed, const Backlog& backlog, const Contender& contender, Outcome& outcome) {
  throw_if_interrupted();
  testbed.clear(backlog.topic);
  try {
    const Measurement& run = outcome.runs.emplace_back(measure(testbed, backlog, contender));
    progress(fmt::format("  {}: {:.2f} CPU-s/GB, {:.0f} MB/s", outcome.contender, run.cpu_seconds_per_gb,
                         run.mb_per_second));
  } catch (const harness::Failure& failure) {
    outcome.failed = true;
    progress(fmt::format("  {} failed: {}", outcome.contender, failure.what()));
  }
}

Comparison compare(Testbed& testbed, const Workload& workload, const std::vector<Contender>& contenders) {
  progress(workload.name + ": filling the backlog");
  testbed.clear();
  const Backlog backlog = fill_backlog(testbed.source, workload);
  Comparison comparison{.workload = workload.name, .backlog = describe(backlog)};
  progress("  " + comparison.backlog);

  // The brokers have yet to compile this workload's paths, such as its codec.
  Outcome warm_up{.contender = "warm-up with " + contenders.front().name};
  run_once(testbed, backlog, contenders.front(), warm_up);

  for (const Contender& contender : contenders) {
    comparison.outcomes.push_back({.contender = contender.name, .is_baseline = contender.is_baseline});
  }
  comparison.outcomes.front().failed = warm_up.failed;
  // Contenders take turns, so that a drift in the machine's speed falls on all of them.
  const int rounds = std::ranges::max(contenders, {}, &Contender::repeats).repeats;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < contenders.size(); ++index) {
      Outcome& outcome = comparison.outcomes[index];
      if (round < contenders[index].repeats && !outcome.failed) run_once(testbed, backlog, contenders[index], outcome);
    }
  }
  return comparison;
}

}  // namespace

bool run_mirror_benchmark(const MirrorOptions& options) {
  const std::vector<Contender> contenders = chosen_contenders(options);
  const std::string setting = describe_setting(options);
  progress("starting and warming up two brokers");
  Testbed testbed;
  std::vector<Comparison> comparisons;
  for (const Workload& workload : chosen_workloads(options))
    comparisons.push_back(compare(testbed, workload, contenders));
  fmt::print("{}{}", report(comparisons), setting);
  return std::ranges::none_of(comparisons, [](const Comparison& comparison) {
    return std::ranges::any_of(comparison.outcomes, &Outcome::failed);
  });
}

}  // namespace antipode::benchmarks
