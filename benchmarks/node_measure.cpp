#include "benchmarks/node_measure.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <list>
#include <numeric>
#include <thread>

#include "benchmarks/console.h"
#include "benchmarks/table.h"
#include "integration-tests/harness/admin.h"

namespace antipode::benchmarks {
namespace {

using namespace std::chrono_literals;

constexpr int warm_up_rounds = 2;
constexpr int measured_rounds = 3;
constexpr double round_bytes = 200 * megabyte;
constexpr int producer_count = 64;
constexpr int requests_per_round = 80;  // Of each producer.
constexpr int many_partitions = 5000;
constexpr std::chrono::milliseconds trailing_work{50};  // Syncing that follows the answers counts too.
constexpr std::chrono::seconds idle_time{3};

struct Durability {
  std::string acks;
  bool both_sync = false;  // The topic has flush.messages=1.
};

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// The median of a figure's rounds after the warm-up.
double settled(const std::vector<double>& rounds) { return median_of({rounds.begin() + warm_up_rounds, rounds.end()}); }

double bytes_between(const Offsets& from, const Offsets& to, const Workload& workload) {
  const std::int64_t records = std::reduce(to.begin(), to.end()) - std::reduce(from.begin(), from.end());
  return static_cast<double>(records) * static_cast<double>(workload.record_bytes);
}

// Writes at least `round_bytes`, and raises `ends` to match.
void write_round(Writer& writer, const Workload& workload, Offsets& ends) {
  for (const Offsets from = ends; bytes_between(from, ends, workload) < round_bytes;) {
    for (int partition = 0; partition < partition_count; ++partition) ends[partition] += writer.send_batch(partition);
  }
  writer.flush();
}

class NodeRun {
 public:
  explicit NodeRun(const Server& server) : server_(server), admin_(server.bootstrap) {}

  Figures measure(const NodeOptions& options) && {
    if (!options.cpu_only) {
      // Its many small requests also get Kafka's code compiled for the rest.
      measure_synced_writes({.name = "synced-1", .records_per_batch = 1, .codec = "none"});
      measure_synced_writes({.name = "synced-16", .records_per_batch = 16, .codec = "none"});
    }
    // Kafka is still compiling during a first pass, whose figures are therefore dropped.
    const std::size_t kept = figures_.size();
    measure_cpu("warm-up", {.acks = "1"});
    figures_.resize(kept);
    measure_cpu("unsynced", {.acks = "1"});
    measure_cpu("default", {.acks = "all"});
    measure_cpu("flushed", {.acks = "all", .both_sync = true});
    if (options.cpu_only) return std::move(figures_);
    measure_idle_memory("after that load");
    measure_starts(options.stored_gb);
    measure_many_partitions();
    return std::move(figures_);
  }

 private:
  void note(Figure figure) {
    progress(fmt::format("  {}: {}", figure.title, figure.value ? fmt::format("{:.3f}", *figure.value) : "failed"));
    figures_.push_back(std::move(figure));
  }

  double cpu_seconds_of(const std::function<void()>& work) const {
    const double before = server_.process().cpu_seconds();
    work();
    return server_.process().cpu_seconds() - before;
  }

  // The next round then reuses the same memory. In a virtual machine, touching a fresh page can cost ten times what
  // the server does with it.
  void empty_page_cache() const {
    std::error_code vanished;
    for (std::filesystem::recursive_directory_iterator entry(server_.data_folder, vanished), end;
         !vanished && entry != end; entry.increment(vanished)) {
      const int file = entry->path().extension() == ".log" ? ::open(entry->path().c_str(), O_RDONLY | O_CLOEXEC) : -1;
      if (file < 0) continue;
      ::fdatasync(file);
      ::posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
      ::close(file);
    }
  }

  void measure_synced_writes(const Workload& workload) {
    admin_.create_topic(workload.name, {.partitions = partition_count, .config = {{"flush.messages", "1"}}});
    std::list<Writer> writers;
    while (writers.size() < producer_count)
      writers.emplace_back(server_, workload.name, workload, Sending{.requests_in_flight = 1});
    Offsets ends(partition_count);
    const auto write = [&] {
      for (int request = 0; request < requests_per_round; ++request) {
        for (int id = 0; Writer& writer : writers) {
          const int partition = id++ % partition_count;
          ends[partition] += writer.send_batch(partition);
        }
      }
      for (Writer& writer : writers) writer.flush();
    };
    std::vector<double> rates;
    while (rates.size() < warm_up_rounds + measured_rounds) {
      empty_page_cache();
      rates.push_back(producer_count * requests_per_round * workload.records_per_batch / seconds_of(write));
    }
    const std::string small_fetch = std::to_string(8 * workload.record_bytes * workload.records_per_batch);
    read_records(server_, workload.name, Offsets(partition_count), ends, {{"max.partition.fetch.bytes", small_fetch}});
    note({fmt::format("Records/s after fsync, {} producers, {} per batch", producer_count, workload.records_per_batch),
          settled(rates), 0, Better::higher});
    admin_.delete_topic(workload.name);
  }

  void measure_cpu(const Workload& workload, const Durability& durability) {
    harness::Properties config;
    if (durability.both_sync) config["flush.messages"] = "1";
    admin_.create_topic(workload.name, {.partitions = partition_count, .config = config});
    Writer writer(server_, workload.name, workload, {.acks = durability.acks});
    Offsets ends(partition_count);
    std::vector<double> written;
    std::vector<double> read;
    std::vector<double> both;
    while (written.size() < warm_up_rounds + measured_rounds) {
      const Offsets from = ends;
      empty_page_cache();
      const double writing = cpu_seconds_of([&] {
        write_round(writer, workload, ends);
        std::this_thread::sleep_for(trailing_work);
      });
      const double reading = cpu_seconds_of([&] { read_records(server_, workload.name, from, ends); });
      const double gigabytes = bytes_between(from, ends, workload) / gigabyte;
      written.push_back(writing / gigabytes);
      read.push_back(reading / gigabytes);
      both.push_back((writing + reading) / gigabytes);
    }
    const std::string shape =
        fmt::format("acks={}{}, {} per batch, codec {}", durability.acks, durability.both_sync ? ", both fsync" : "",
                    workload.records_per_batch, workload.codec);
    note({"CPU-s/GB written, " + shape, settled(written)});
    note({"CPU-s/GB read, " + shape, settled(read), 3});
    note({"CPU-s/GB written and read, " + shape, settled(both)});
    admin_.delete_topic(workload.name);
  }

  void measure_cpu(std::string_view label, const Durability& durability) {
    measure_cpu({.name = fmt::format("{}-none", label), .records_per_batch = 16, .codec = "none"}, durability);
    measure_cpu({.name = fmt::format("{}-lz4", label), .records_per_batch = 128, .codec = "lz4"}, durability);
  }

  void measure_idle_memory(std::string_view when) {
    std::this_thread::sleep_for(idle_time);
    note({fmt::format("Resident MB, idle {}", when), static_cast<double>(server_.process().resident_bytes()) / megabyte,
          0});
  }

  Offsets fill(const Workload& workload, int gigabytes) const {
    // Short segments spare Kafka most of its recovery.
    admin_.create_topic(workload.name, {.partitions = partition_count, .config = {{"segment.bytes", "134217728"}}});
    Writer writer(server_, workload.name, workload);
    Offsets ends(partition_count);
    while (bytes_between({}, ends, workload) < gigabytes * gigabyte) {
      empty_page_cache();
      write_round(writer, workload, ends);
    }
    return ends;
  }

  void measure_starts(int stored_gb) {
    const Workload workload{.name = "stored", .record_bytes = 16'000, .records_per_batch = 32, .codec = "none"};
    const Offsets ends = fill(workload, stored_gb);
    Offsets last = ends;
    for (std::int64_t& offset : last) --offset;
    const auto measure_start = [&](std::string_view after) {
      empty_page_cache();
      note({fmt::format("Seconds from start to a fetch, {} GB stored, after {}", stored_gb, after), seconds_of([&] {
              server_.start();
              read_records(server_, workload.name, last, ends);
            })});
    };
    server_.process().kill();
    progress("  filled and killed");
    measure_start("kill -9");
    server_.process().stop();
    measure_start("a clean stop");
    measure_idle_memory(fmt::format("after a start with {} GB", stored_gb));
  }

  void use_many_partitions() const {
    const Workload workload{.name = "wide", .records_per_batch = 1, .codec = "none"};
    Writer writer(server_, workload.name, workload);
    writer.create_topic(many_partitions);
    Offsets ends;
    while (ends.size() < many_partitions) ends.push_back(writer.send_batch(static_cast<int>(ends.size())));
    writer.flush();
    read_records(server_, workload.name, Offsets(many_partitions), ends);
  }

  void measure_many_partitions() {
    const rlimit limit{.rlim_cur = few_open_files, .rlim_max = few_open_files};
    if (::prlimit(server_.process().pid(), RLIMIT_NOFILE, &limit, nullptr) != 0) {
      throw harness::Failure("cannot limit the server's open files");
    }
    Figure figure{fmt::format("Seconds to create, write and read {} partitions with {} open files", many_partitions,
                              few_open_files)};
    try {
      figure.value = seconds_of([&] { use_many_partitions(); });
    } catch (const harness::Failure& failure) {
      progress(fmt::format("  {}", failure.what()));
    }
    note(std::move(figure));
  }

  const Server& server_;
  harness::Admin admin_;
  Figures figures_;
};

}  // namespace

Figures measure_node(const Server& server, const NodeOptions& options) { return NodeRun(server).measure(options); }

}  // namespace antipode::benchmarks
