#include "benchmarks/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "benchmarks/table.h"

namespace antipode::benchmarks {
namespace {

using Field = double Measurement::*;

struct Column {
  const char* title;
  Field field;
  int decimals;
  bool with_range;
};

constexpr std::array columns{
    Column{"CPU-s/GB", &Measurement::cpu_seconds_per_gb, 2, true},
    Column{"MB/s", &Measurement::mb_per_second, 0, true},
    Column{"peak MB", &Measurement::peak_resident_mb, 0, true},
    Column{"first record, s", &Measurement::first_record_seconds, 2, true},
    Column{"mirror, cores", &Measurement::mirror_cores, 2, false},
    Column{"source, cores", &Measurement::source_cores, 2, false},
    Column{"target, cores", &Measurement::target_cores, 2, false},
    Column{"idle, %", &Measurement::idle_percent, 0, false},
    Column{"window, s", &Measurement::window_seconds, 1, false},
};

struct Spread {
  double least;
  double median;
  double most;
};

Spread spread_of(const Outcome& outcome, Field field) {
  std::vector<double> values;
  values.reserve(outcome.runs.size());
  for (const Measurement& run : outcome.runs) values.push_back(run.*field);
  return {.least = std::ranges::min(values), .median = median_of(values), .most = std::ranges::max(values)};
}

std::string cell(const Outcome& outcome, const Column& column) {
  if (outcome.failed) return "failed";
  const auto [least, median, most] = spread_of(outcome, column.field);
  if (!column.with_range || outcome.runs.size() == 1) return fmt::format("{:.{}f}", median, column.decimals);
  return fmt::format("{1:.{0}f} ({2:.{0}f}–{3:.{0}f})", column.decimals, median, least, most);
}

std::string ratio(const Outcome& dividend, const Outcome& divisor, Field field) {
  return fmt::format("{:.1f}x", spread_of(dividend, field).median / spread_of(divisor, field).median);
}

std::string figures(const std::vector<Comparison>& comparisons) {
  Row titles{"workload", "mirror"};
  for (const Column& column : columns) titles.emplace_back(column.title);
  std::string lines;
  for (const Comparison& comparison : comparisons) {
    for (const Outcome& outcome : comparison.outcomes) {
      Row row{comparison.workload, outcome.contender};
      for (const Column& column : columns) row.push_back(cell(outcome, column));
      lines += line(row);
    }
  }
  return table(titles, lines);
}

std::string ratios(const std::vector<Comparison>& comparisons) {
  std::string lines;
  for (const Comparison& comparison : comparisons) {
    for (const Outcome& ours : comparison.outcomes) {
      for (const Outcome& baseline : comparison.outcomes) {
        if (ours.is_baseline || !baseline.is_baseline || ours.failed || baseline.failed) continue;
        lines += line({comparison.workload, ours.contender, baseline.contender,
                       ratio(baseline, ours, &Measurement::cpu_seconds_per_gb),
                       ratio(ours, baseline, &Measurement::mb_per_second),
                       ratio(baseline, ours, &Measurement::peak_resident_mb),
                       ratio(baseline, ours, &Measurement::first_record_seconds)});
      }
    }
  }
  return table({"workload", "mirror", "against", "less CPU", "throughput", "less memory", "sooner first record"},
               lines);
}

}  // namespace

std::string report(const std::vector<Comparison>& comparisons) {
  std::string text = figures(comparisons) + ratios(comparisons);
  text +=
      "Repeated runs show the median and the range. Bytes are of record values, uncompressed. Rates, cores and idle\n"
      "time are taken between 40% and 95% of the backlog.\n\n";
  for (const Comparison& each : comparisons) text += fmt::format("- {}: {}\n", each.workload, each.backlog);
  return text;
}

}  // namespace antipode::benchmarks
