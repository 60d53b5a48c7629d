#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>

namespace antipode {

// Each offset space has its own type, so that mixing them does not compile.
template <class Tag>
struct Offset {
  std::int64_t value = 0;

  auto operator<=>(const Offset&) const = default;
  friend Offset operator+(Offset offset, std::int64_t count) { return {offset.value + count}; }
  friend std::int64_t operator-(Offset later, Offset earlier) { return later.value - earlier.value; }
  friend std::int64_t format_as(Offset offset) { return offset.value; }
};
using SourceOffset = Offset<struct SourceTag>;
using TargetOffset = Offset<struct TargetTag>;

// `count` consecutive source offsets.
struct SourceSpan {
  SourceOffset first;
  std::int64_t count = 0;

  [[nodiscard]] SourceOffset end() const { return first + count; }
  bool operator==(const SourceSpan&) const = default;
};

// A Kafka topic id. All zeros means none.
struct Uuid {
  std::array<std::uint8_t, 16> bytes{};

  auto operator<=>(const Uuid&) const = default;
  [[nodiscard]] bool nil() const { return *this == Uuid{}; }
};

struct TopicPartition {
  std::string topic;
  std::int32_t partition = 0;

  auto operator<=>(const TopicPartition&) const = default;
};

// Names a partition for good: a topic that is created again gets another id.
struct PartitionId {
  Uuid topic;
  std::int32_t partition = 0;

  auto operator<=>(const PartitionId&) const = default;
};

struct Producer {
  std::int64_t id = -1;
  std::int16_t epoch = -1;

  auto operator<=>(const Producer&) const = default;
};

struct Address {
  std::string host;
  std::uint16_t port = 0;

  auto operator<=>(const Address&) const = default;
};

inline std::string format_as(const TopicPartition& at) { return at.topic + '[' + std::to_string(at.partition) + ']'; }
inline std::string format_as(const Address& address) {
  return (address.host.contains(':') ? '[' + address.host + ']' : address.host) + ':' + std::to_string(address.port);
}

}  // namespace antipode
