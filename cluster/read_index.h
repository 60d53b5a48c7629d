#pragma once

#include <filesystem>
#include <memory>

#include "base/loop.h"
#include "offsets/index.h"

namespace antipode::cluster {

// Loads an index off the loop's thread.
inline Task<Result<offsets::LoadedIndex>> read_index(Loop& loop, std::filesystem::path file) {
  const auto loaded = std::make_shared<Result<offsets::LoadedIndex>>();
  co_await loop.offload([loaded, file] { *loaded = offsets::load_index(file); });
  co_return std::move(*loaded);
}

}  // namespace antipode::cluster
