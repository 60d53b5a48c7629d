#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/loop.h"
#include "offsets/records.h"

// What `promote`, `failover`, `reverse` and `drill` are asked, and what they answer. A value that cannot be known is
// nothing.
namespace antipode::failover {

enum class StrandedChoice : std::uint8_t { undecided, save, leave };

struct Request {
  std::string to;
  std::vector<std::string> topics;  // None means the whole flow.
  bool dry_run = false;
  bool latest_positions = false;
  StrandedChoice stranded = StrandedChoice::undecided;
  Duration idle = 10s;
  Duration timeout = 5min;
  Duration rpo = 5s;
  std::function<void(const std::string&)> progress = [](const std::string& /*step*/) {};
};

struct TopicReport {
  std::string name;
  std::string target_name;
  std::string_view phase;
};

struct PartitionReport {
  TopicPartition at;
  std::string_view state;
  std::optional<std::int64_t> source_position;  // All before it has arrived.
  std::optional<std::int64_t> target_offset;    // Where the target's own records begin.
  std::optional<std::int64_t> source_end;
  std::optional<std::int64_t> as_of_ms;  // When the source ended there.
};

struct GroupReport {
  enum class State : std::uint8_t { moved, already_moved, diverged, blocked };
  struct Position {
    TopicPartition at;  // On the target.
    std::int64_t offset = 0;
    bool exact = false;
    SourceOffset source;
    SourceOffset latest;       // The furthest that the group is known to have come on the source.
    std::int64_t rereads = 0;  // Both count source offsets.
    std::int64_t misses = 0;
  };
  std::string name;
  State state = State::moved;
  std::string reason;
  std::vector<Position> positions;
};

struct StrandedReport {
  TopicPartition at;
  SourceOffset from;
  SourceOffset to;
  std::int64_t records = 0;
  std::optional<std::string> saved_to;
};

struct Report {
  std::string from;
  std::string to;
  bool changed = false;  // In a dry run: it would change something.
  std::vector<TopicReport> topics;
  std::vector<PartitionReport> partitions;
  std::vector<GroupReport> groups;
  std::vector<StrandedReport> stranded;
  std::vector<offsets::Notice> problems;
  std::vector<std::string> warnings;
};

}  // namespace antipode::failover
