#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "base/ids.h"
#include "base/result.h"
#include "offsets/flow_state.h"

// A SQLite file with the journal's live entries, so that a start need only read what is newer. It is never the only
// copy of anything. These calls block.
namespace antipode::offsets {

// Which journal an index is of, and how far it goes.
struct IndexStamp {
  Uuid journal_id;
  std::int64_t next_offset = 0;
  std::int64_t written_ms = 0;
};

struct LoadedIndex {
  IndexStamp stamp;
  FlowState state;
};

using IndexChanges = std::map<std::string, std::optional<std::string>>;

// Fails if the file is missing, damaged, or of another format.
Result<LoadedIndex> load_index(const std::filesystem::path& file);

// Applies what the journal holds from offset `from` to the stamp's. With `from` 0 it starts a new file; otherwise it
// fails unless the file ends exactly there.
Result<> store_index(const std::filesystem::path& file, std::int64_t from, const IndexStamp& stamp,
                     const IndexChanges& changes);

}  // namespace antipode::offsets
