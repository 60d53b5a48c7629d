#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "failover/spark_offsets.h"

// The files of a Structured Streaming checkpoint that hold Kafka positions. Errors are located by their paths in it.
namespace antipode::failover {

struct SparkLogs {
  std::map<std::int64_t, std::string> batches;  // offsets/N: where batch N ends in each source.
  std::map<std::string, std::string> starts;    // sources/ID/0: where a source began.
  std::optional<std::int64_t> last_commit;      // The highest commits/N.

  bool operator==(const SparkLogs&) const = default;
};

class SparkCheckpoint {
 public:
  struct Rewritten {
    std::map<std::string, std::string> files;  // By path in the checkpoint. Other files stay as they are.
    std::vector<Move> resume;                  // Where the job reads on.
    std::vector<Move> unfinished;              // The ends of batches that it will run again.
  };

  // Fails for a format that is unknown or damaged, and if no source is Kafka.
  static Result<SparkCheckpoint> parse(const SparkLogs& logs);

  // Moves the positions of every batch, so that the job can also be rewound afterwards. A topic with no counterpart
  // passes only in files that the job has done with.
  //
  // An unfinished batch keeps its number and ends no later than the copy does. Were it dropped, Spark would give its
  // number to a longer one, which a sink that has seen that number ignores.
  [[nodiscard]] Result<Rewritten> move(const Crossing& crossing) const;

 private:
  enum class Role : std::uint8_t { history, resume, unfinished };
  struct Line {
    std::string source;
    std::string prefix;  // Its "ID:" in version 2.
    std::string text;
    std::optional<SparkOffsets> offsets;  // If the source is Kafka, and has a position.
  };
  struct File {
    std::string path;
    Role role = Role::history;
    std::string heading;  // All before the first source's line.
    std::vector<Line> lines;
  };

  static Result<File> split_batch(std::int64_t batch, std::string_view text);
  static File split_start(const std::string& source, std::string_view text);
  Result<> read_offsets();
  void choose_starts();

  std::vector<File> files_;
};

}  // namespace antipode::failover
