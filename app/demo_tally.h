#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace antipode::app {

// What one region holds of the demo's topic.
struct Holdings {
  std::map<std::pair<std::int32_t, std::int64_t>, std::string> records;  // Values, by partition and offset.
  std::vector<std::int64_t> group;                                       // Its position in each partition.
};

struct Tally {
  std::int64_t written = 0;
  std::int64_t mirrored = 0;
  std::int64_t lost = 0;
  std::int64_t repeated = 0;
  bool offsets_identical = false;
  bool group_followed = false;

  [[nodiscard]] bool exact() const {
    return written > 0 && mirrored == written && lost == 0 && repeated == 0 && offsets_identical && group_followed;
  }
};

// `written` holds the values that the source acknowledged, which must all differ.
[[nodiscard]] Tally tally(const std::vector<std::string>& written, const Holdings& source, const Holdings& target);

}  // namespace antipode::app
