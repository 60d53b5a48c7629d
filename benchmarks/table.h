#pragma once

#include <string>
#include <vector>

namespace antipode::benchmarks {

using Row = std::vector<std::string>;

// A row of a Markdown table.
[[nodiscard]] std::string line(const Row& row);
// Empty if there are no lines.
[[nodiscard]] std::string table(const Row& titles, const std::string& lines);

// There must be at least one value.
[[nodiscard]] double median_of(std::vector<double> values);

}  // namespace antipode::benchmarks
