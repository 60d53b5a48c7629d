#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "integration-tests/harness/files.h"

namespace antipode::harness {

// How a broker stored a batch, which no consumer is told.
struct StoredBatch {
  int format = 2;     // The "magic" byte.
  std::string codec;  // As in a producer's compression.type.
  std::int64_t bytes = 0;
  std::int64_t records = 0;  // Known only in format 2.
  bool transactional = false;
};

// The batches in a partition's segment files, in order, without transaction markers.
[[nodiscard]] std::vector<StoredBatch> stored_batches(const Path& partition_folder);

}  // namespace antipode::harness
