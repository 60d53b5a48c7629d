#include "benchmarks/node_report.h"

#include <fmt/format.h>

#include "benchmarks/table.h"

namespace antipode::benchmarks {
namespace {

std::string cell(const Figures& figures, std::size_t row) {
  if (figures.empty()) return "not run";
  const Figure& figure = figures.at(row);
  return figure.value ? fmt::format("{:.{}f}", *figure.value, figure.decimals) : "failed";
}

std::string advantage(const Figure& ours, const Figure& kafka) {
  if (!ours.value || !kafka.value) return "";
  return fmt::format("{:.1f}x", ours.better == Better::lower ? *kafka.value / *ours.value : *ours.value / *kafka.value);
}

}  // namespace

std::string node_report(const Figures& ours, const Figures& kafka) {
  const Figures& listed = ours.empty() ? kafka : ours;
  std::string lines;
  for (std::size_t row = 0; row < listed.size(); ++row) {
    lines += line({listed[row].title, cell(ours, row), cell(kafka, row),
                   ours.empty() || kafka.empty() ? "" : advantage(ours[row], kafka.at(row))});
  }
  return table({"one node", "Antipode", "Kafka", "advantage"}, lines);
}

}  // namespace antipode::benchmarks
