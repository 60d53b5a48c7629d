#include "benchmarks/machine.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "benchmarks/workload.h"

namespace antipode::benchmarks {
namespace {

std::string processor_name() {
  std::ifstream in("/proc/cpuinfo");
  for (std::string line; std::getline(in, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "an unnamed processor";
}

}  // namespace

MachineTicks machine_ticks() {
  std::ifstream in("/proc/stat");
  std::string label;
  in >> label;
  MachineTicks ticks;
  for (const std::string_view column : {"user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"}) {
    double value = 0;
    in >> value;
    ticks.total += value;
    if (column == "idle" || column == "iowait") ticks.idle += value;
  }
  return ticks;
}

std::string describe_machine() {
  utsname system{};
  uname(&system);
  const auto memory = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return fmt::format("{} cores of {} ({}), {:.0f} GB of memory, {} {}", std::thread::hardware_concurrency(),
                     processor_name(), system.machine, memory / gigabyte, system.sysname, system.release);
}

}  // namespace antipode::benchmarks
