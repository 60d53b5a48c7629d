#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace antipode::benchmarks {

enum class Better : std::uint8_t { lower, higher };

struct Figure {
  std::string title;
  std::optional<double> value;  // Nothing if the server failed.
  int decimals = 2;
  Better better = Better::lower;
};

using Figures = std::vector<Figure>;

// Markdown: a row for each figure, with how many times better ours is. Either side may be empty; if neither is, they
// list the same figures.
[[nodiscard]] std::string node_report(const Figures& ours, const Figures& kafka);

}  // namespace antipode::benchmarks
