#pragma once

#include <gmock/gmock.h>

#include <algorithm>

#include "failover/spark_offsets.h"

namespace antipode::failover {

// Puts "east." before names and adds 1,000 to offsets. The copy ends at `copied`, and "audit" is not mirrored.
inline Crossing eastern(std::int64_t copied = 1'000'000) {
  return {.rename = [](const std::string& topic) -> Result<std::string> {
            if (topic == "audit") return fail("audit is not mirrored");
            return "east." + topic;
          },
          .place = [=](const TopicPartition&,
                       std::int64_t offset) { return Placed{std::min(offset, copied) + 1000, offset <= copied}; }};
}

// Undoes `eastern`.
inline Crossing homeward() {
  return {.rename = [](const std::string& topic) { return topic.substr(std::string_view("east.").size()); },
          .place = [](const TopicPartition&, std::int64_t offset) { return Placed{offset - 1000, true}; }};
}

// What a user sees of a failure.
template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().text();
}

}  // namespace antipode::failover
