#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "benchmarks/console.h"
#include "benchmarks/mirror_benchmark.h"
#include "benchmarks/workload.h"

namespace antipode::benchmarks {
namespace {

// Keeps each partition of a backlog within one segment.
constexpr int largest_backlog_mb = 8000;

void add_mirror_options(CLI::App& app, MirrorOptions& options) {
  std::vector<std::string> workloads;
  for (const Workload& workload : all_workloads()) workloads.push_back(workload.name);
  app.add_option("-w,--workloads", options.workloads, "Backlogs to copy (default: lz4,zstd,one-record)")
      ->delimiter(',')
      ->check(CLI::IsMember(workloads));
  app.add_option("-c,--contenders", options.contenders, "Mirrors to run (default: all)")
      ->delimiter(',')
      ->check(CLI::IsMember(options.contenders));
  app.add_option("--backlog-mb", options.backlog_mb, "Size of every backlog, uncompressed (default: by workload)")
      ->check(CLI::Range(1, largest_backlog_mb));
  app.add_option("--repeats", options.repeats, "Measured runs of Antipode on each backlog")
      ->capture_default_str()
      ->check(CLI::Range(1, 100));
  app.add_option("--binary", options.binaries, "The daemon to measure; repeat it to compare builds")
      ->check(CLI::ExistingFile);
  app.add_option("--wrap", options.wrapper, "Shell command to run the daemon under, such as 'perf record -g --'");
  app.add_option("--mm2-producer", options.mm2_producer, "Changes a producer setting of tuned MM2")
      ->type_name("KEY VALUE");
}

}  // namespace
}  // namespace antipode::benchmarks

int main(int argc, char** argv) {
  using namespace antipode::benchmarks;
  CLI::App app("Compares Antipode with MirrorMaker 2 (MM2) on two local brokers, and prints Markdown.");
  app.footer("Example: antipode_bench -w lz4 -c antipode --binary ./before --binary ./after --repeats 5");
  MirrorOptions options;
  add_mirror_options(app, options);
  CLI11_PARSE(app, argc, argv);
  catch_interrupts();
  try {
    return run_mirror_benchmark(options) ? 0 : 1;
  } catch (const std::exception& failure) {
    fmt::println(stderr, "error: {}", failure.what());
    return 1;
  }
}
