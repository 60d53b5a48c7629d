#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "benchmarks/console.h"
#include "benchmarks/failover_benchmark.h"
#include "benchmarks/mirror_benchmark.h"
#include "benchmarks/node_benchmark.h"
#include "benchmarks/workload.h"

namespace antipode::benchmarks {
namespace {

// Keeps each partition of a backlog within one segment.
constexpr int largest_backlog_mb = 8000;

void add_mirror_options(CLI::App& app, MirrorOptions& options) {
  std::vector<std::string> workloads;
  for (const Workload& workload : all_workloads()) workloads.push_back(workload.name);
  app.add_option("-w,--workloads", options.workloads, "Backlogs to copy (default: lz4,lz4-tls,zstd,one-record)")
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

void add_node_options(CLI::App& app, NodeOptions& options) {
  app.add_option("--servers", options.servers, "Nodes to run (default: both)")
      ->delimiter(',')
      ->check(CLI::IsMember(options.servers));
  app.add_option("--stored-gb", options.stored_gb, "What a node holds when it is restarted")
      ->capture_default_str()
      ->check(CLI::Range(1, 1000));
  app.add_flag("--cpu-only", options.cpu_only, "Measure only the CPU per GB");
}

void add_failover_options(CLI::App& app, FailoverOptions& options) {
  app.add_option("--group-widths", options.group_widths, "Partitions that each group reads (default: 10,1000)")
      ->delimiter(',')
      ->check(CLI::Range(1, failover_partitions));
  app.add_option("--commit-seconds", options.commit_seconds, "How long the groups commit before the source dies")
      ->capture_default_str()
      ->check(CLI::Range(1, 3600));
}

}  // namespace
}  // namespace antipode::benchmarks

int main(int argc, char** argv) {
  using namespace antipode::benchmarks;
  CLI::App app("Measures the mirror beside MirrorMaker 2 (MM2), a node beside Kafka's, and failover. Prints Markdown.");
  app.footer("Example: antipode_bench --only mirror -w lz4 -c antipode --binary ./before --binary ./after --repeats 5");
  std::string only;
  app.add_option("--only", only, "Run one part")->check(CLI::IsMember({"mirror", "node", "failover"}));
  MirrorOptions mirror;
  add_mirror_options(*app.add_option_group("mirror"), mirror);
  NodeOptions node;
  add_node_options(*app.add_option_group("node"), node);
  FailoverOptions failover;
  add_failover_options(*app.add_option_group("failover"), failover);
  CLI11_PARSE(app, argc, argv);
  catch_interrupts();
  const auto chosen = [&](std::string_view part) { return only.empty() || only == part; };
  try {
    const bool mirrored = !chosen("mirror") || run_mirror_benchmark(mirror);
    if (only.empty()) fmt::print("\n");
    const bool served = !chosen("node") || run_node_benchmark(node);
    if (only.empty()) fmt::print("\n");
    if (chosen("failover")) run_failover_benchmark(failover);
    return mirrored && served ? 0 : 1;
  } catch (const std::exception& failure) {
    fmt::println(stderr, "error: {}", failure.what());
    return 1;
  }
}
