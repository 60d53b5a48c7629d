#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"
#include "base/result.h"

// Spark's Kafka positions, such as {"orders":{"0":500}}: the next offset to read in each partition.
namespace antipode::failover {

using SparkOffsets = std::map<TopicPartition, std::int64_t>;

// These two mean the same on any cluster.
inline constexpr std::int64_t spark_latest = -1;
inline constexpr std::int64_t spark_earliest = -2;

Result<SparkOffsets> parse_spark_offsets(std::string_view text);
// One line with no spaces, as Spark writes it.
[[nodiscard]] std::string format_spark_offsets(const SparkOffsets& offsets);

struct Placed {
  std::int64_t offset = 0;
  bool exact = false;
};

// How positions cross to the other cluster. Both functions take the names of the cluster that is being left.
struct Crossing {
  // The topic's name over there. An error if it has no counterpart.
  std::function<Result<std::string>(const std::string& topic)> rename;
  std::function<Result<Placed>(const TopicPartition& at, std::int64_t offset)> place;
};

struct Move {
  TopicPartition from;
  std::int64_t from_offset = 0;
  std::string to_topic;
  Placed to;
};

struct MovedOffsets {
  SparkOffsets offsets;
  std::vector<Move> moves;
};

Result<MovedOffsets> move_spark_offsets(const SparkOffsets& offsets, const Crossing& crossing);

}  // namespace antipode::failover
