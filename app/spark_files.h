#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>

#include "failover/spark_checkpoint.h"

// Reads and writes the files that `translate` works on. What is read is never changed.
namespace antipode::app {

inline constexpr std::size_t max_offsets_file_mib = 16;
inline constexpr std::size_t max_offsets_folder_mib = 256;

// A path or a file: URI. Any other URI is refused, with the commands that copy it here and back.
Result<std::filesystem::path> local_path(const std::string& given);

// "-" is stdin.
Result<failover::SparkOffsets> read_spark_offsets(const std::string& given);

Result<failover::SparkLogs> read_spark_logs(const std::filesystem::path& checkpoint);

// The absolute form of `out`, if a copy of `checkpoint` may go there: it is outside it, and absent or empty.
Result<std::filesystem::path> place_for_copy(const std::filesystem::path& checkpoint, const std::filesystem::path& out);

struct CheckpointCopy {
  std::filesystem::path from;
  std::filesystem::path to;                     // From `place_for_copy`.
  failover::SparkLogs logs;                     // As they were read. The copy fails if they have changed since.
  std::map<std::string, std::string> replaced;  // New contents, by path in the checkpoint.
};

// The copy appears whole and on disk, or not at all.
Result<> write_copy(const CheckpointCopy& copy);

}  // namespace antipode::app
