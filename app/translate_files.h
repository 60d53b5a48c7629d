#pragma once

#include <optional>
#include <string>

#include "app/options.h"
#include "app/results.h"
#include "app/spark_files.h"
#include "mirror/directions.h"

namespace antipode::app {

// `translate --offsets` and `translate --spark-checkpoint`.
class FileTranslation {
 public:
  // Reads and checks the input. It asks no cluster, so that a mistake is refused at once.
  static Result<FileTranslation> read(const Options& options);

  // Gives what to print, and warns on stderr of each position that is not exact. Attach `directions` first.
  Task<Result<std::string>> translate(mirror::Directions& directions) const;

 private:
  explicit FileTranslation(const Options& options) : options_(&options) {}

  Result<> read_checkpoint();
  [[nodiscard]] Result<failover::SparkCheckpoint::Rewritten> move(const failover::Crossing& crossing) const;
  [[nodiscard]] Result<std::string> write_checkpoint(const std::string& cluster,
                                                     failover::SparkCheckpoint::Rewritten moved) const;

  const Options* options_;
  failover::SparkOffsets offsets_;
  std::optional<failover::SparkCheckpoint> checkpoint_;
  CheckpointCopy copy_;
};

}  // namespace antipode::app
