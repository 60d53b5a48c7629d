#include "benchmarks/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace antipode::benchmarks {

std::string line(const Row& row) { return fmt::format("| {} |\n", fmt::join(row, " | ")); }

std::string table(const Row& titles, const std::string& lines) {
  return lines.empty() ? "" : line(titles) + line(Row(titles.size(), "---")) + lines + "\n";
}

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

}  // namespace antipode::benchmarks
