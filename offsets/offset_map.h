#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/ids.h"

namespace antipode::offsets {

// `count` records at consecutive offsets on both sides.
struct Run {
  SourceOffset source;
  TargetOffset target;
  std::int64_t count = 0;

  // The same records, seen from the other direction.
  [[nodiscard]] Run inverted() const { return {{target.value}, {source.value}, count}; }

  bool operator==(const Run&) const = default;
  static void describe(auto& self, auto& fields) { fields(self.source, self.target, self.count); }
};

// Three varints a run: the gap on each side since the last, and the count.
[[nodiscard]] std::string pack(std::span<const Run> runs);
// Nothing if `packed` is malformed.
[[nodiscard]] std::optional<std::vector<Run>> unpack(std::string_view packed);

// Where one source partition's records landed on the target. It grows with gaps, not with records.
//
// The newest runs are the open tail; older ones are packed into sealed chunks of a fixed number of runs. So the same
// records always give the same chunks, whichever worker confirms them.
class OffsetMap {
 public:
  static constexpr std::size_t runs_per_chunk = 64;

  // A chunk to store under its first target offset, or to delete if `packed` is nothing.
  struct Change {
    TargetOffset first;
    std::optional<std::string> packed;
  };

  // Notes records that the target has acknowledged. Both offsets must rise.
  void add(Run run);
  // Forgets the records at or after either offset.
  void cut(SourceOffset source, TargetOffset target);
  // Forgets whole chunks below `log_start`, and gives the source offset that follows them, if there were any.
  std::optional<SourceOffset> drop_below(TargetOffset log_start);
  // What the three above did to the chunks since the last call.
  std::vector<Change> take_changes() { return std::exchange(changes_, {}); }
  [[nodiscard]] bool has_changes() const { return !changes_.empty(); }

  // For loading what was stored. False if `packed` is malformed.
  bool restore(const Change& chunk);
  bool restore_tail(std::string_view packed);
  [[nodiscard]] std::string packed_tail() const { return pack(tail_); }

  [[nodiscard]] bool empty() const { return chunks_.empty() && tail_.empty(); }
  // In order, from the one that holds or follows `from`, and `limit` at most.
  [[nodiscard]] std::vector<Run> runs(SourceOffset from = {}, std::size_t limit = SIZE_MAX) const;
  // The other side's offset of the first record at or after this one.
  [[nodiscard]] std::optional<TargetOffset> first_from(SourceOffset offset) const;
  [[nodiscard]] std::optional<SourceOffset> first_from(TargetOffset offset) const;

 private:
  struct Chunk {
    TargetOffset first;
    Run last;
    std::string packed;
  };
  template <class From, class To>
  std::optional<To> find(From offset, From Run::* from, To Run::* to) const;

  std::vector<Chunk> chunks_;
  std::vector<Run> tail_;
  std::vector<Change> changes_;
};

}  // namespace antipode::offsets
