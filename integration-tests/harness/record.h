#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace antipode::harness {

// Settings of a broker, a topic or a client, under Kafka's or librdkafka's own names.
using Properties = std::map<std::string, std::string>;

// Null is distinct from empty.
using NullableBytes = std::optional<std::string>;

struct Header {
  std::string name;
  NullableBytes value;
  bool operator==(const Header&) const = default;
};

struct Record {
  std::int32_t partition = 0;
  NullableBytes key;
  NullableBytes value;
  std::vector<Header> headers;
  std::int64_t timestamp_ms = 0;  // When producing, 0 means now.
  std::int64_t offset = -1;       // Set by reading.
};

using Records = std::vector<Record>;

[[nodiscard]] inline std::int64_t now_ms() {
  const auto since_epoch = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(since_epoch).count();
}

}  // namespace antipode::harness
