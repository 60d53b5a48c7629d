#include "storage/log_state.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/log.h"
#include "storage/encoding.h"
#include "storage/errors.h"

namespace antipode::storage {
namespace {

// A file name such as "12-0.log".
struct NumberedName {
  std::int64_t first = 0;
  std::int64_t second = 0;
  std::string_view extension;  // Empty if the name has another form.
};

NumberedName parse_name(std::string_view name) {
  NumberedName parsed;
  const auto first = std::from_chars(name.begin(), name.end(), parsed.first);
  if (first.ec != std::errc{} || first.ptr == name.end() || *first.ptr != '-') return {};
  const auto second = std::from_chars(first.ptr + 1, name.end(), parsed.second);
  if (second.ec == std::errc{}) parsed.extension = {second.ptr, name.end()};
  return parsed;
}

class Recovery {
 public:
  Recovery(Disk& disk, const std::string& folder, std::int64_t proven_end, std::int64_t now_ms)
      : disk_(disk), folder_(folder), files_(disk.files().list(folder)), proven_end_(proven_end), now_ms_(now_ms) {}

  LogState run() {
    if (files_.empty()) return {};
    Result<> recovered = attempt([&] {
      read_names();
      load_checkpoint();
      read_tail();
      check_nothing_is_missing();
    });
    if (!recovered) {
      keep_proof();
      throw DiskFailure{recovered.error()};
    }
    settle_last_segment();
    remove_leftovers();
    state_.producers.note_durable(state_.end);
    state_.producers.forget_aborted_before(state_.start.offset);
    for (const auto& segment : state_.segments) {
      segment->durable_size = segment->size;
      segment->sealed = segment != state_.segments.back() || segment->generation > 0;
    }
    return std::move(state_);
  }

 private:
  [[nodiscard]] std::string path(std::string_view name) const { return fmt::format("{}/{}", folder_, name); }

  void read_names() {
    for (const auto& [name, size] : files_) {
      const NumberedName parsed = parse_name(name);
      if (parsed.extension == ".start") start_ = std::max(start_, {parsed.first, parsed.second});
      if (parsed.extension == ".durable") proven_end_ = std::max(proven_end_, parsed.first);
    }
  }

  void load_checkpoint() {
    const std::string fix = "restore the partition's folder, or delete the topic";
    const std::optional<std::string> saved = disk_.load(path(checkpoint_name), fix);
    if (saved && !decode(*saved, state_)) throw_damage(path(checkpoint_name), "the file is malformed");
    if (start_.offset < state_.start.offset) throw_damage(folder_, "the file that gives the log's start is missing");
    // After a crash of the process alone, a start that no checkpoint has seen may be only in the page cache.
    if (start_.offset > state_.start.offset) disk_.files().sync_folder(folder_);
    state_.start = start_;
    const std::int64_t first = start_.first_segment;
    if (first > state_.end) {
      // Retention on a full disk deleted batches that no checkpoint covers, and markers may have been among them.
      state_.producers = {};
      state_.end = first;
    }
    state_.producers.restore();
    checkpoint_end_ = state_.end;
    std::erase_if(state_.segments, [&](const auto& segment) { return segment->base < first; });
    if ((state_.segments.empty() ? state_.end : state_.segments.front()->base) != first) {
      throw_damage(path(checkpoint_name), fmt::format("no segment starts at offset {}", first));
    }
    for (const auto& segment : state_.segments) {
      const auto file = files_.find(segment->log_name());
      if (file == files_.end()) throw_damage(path(segment->log_name()), "the file is missing");
      const bool may_have_grown = segment == state_.segments.back() && segment->generation == 0;
      if (file->second < segment->size || (file->second > segment->size && !may_have_grown)) {
        throw_damage(path(file->first),
                     fmt::format("the file has {} bytes instead of {}", file->second, segment->size));
      }
      segment->index.set_saved(segment->index_count);
      segment->trusted_from = segment->size;
    }
  }

  // A segment is created only once the one before it is durable, so the first bad batch ends the log.
  void read_tail() {
    bool whole = state_.segments.empty() || scan(*state_.segments.back());
    while (whole && files_.contains(segment_name(state_.end, 0))) {
      Segment& segment = *state_.segments.emplace_back(Segment::make(state_.end, 0, now_ms_));
      whole = scan(segment) && segment.size > 0;
    }
  }

  // False if it stopped before the file's end.
  bool scan(Segment& segment) {
    const std::int64_t size = files_.at(segment.log_name());
    if (size == segment.size) return true;
    const std::string file = path(segment.log_name());
    for (Cursor cursor(disk_.open(file), file, segment.size, size, scan_window); !cursor.done(); cursor.advance()) {
      const std::optional<protocol::LogEntry> entry = cursor.try_batch();
      if (!entry || !follows(entry->header)) return false;
      state_.add(*entry, cursor.batch_size(), now_ms_);
    }
    return true;
  }

  [[nodiscard]] bool follows(const protocol::BatchHeader& header) const {
    return header.base_offset == state_.end ||
           (header.base_offset > state_.end && header.base_sequence == gap_check(header.base_offset));
  }

  void check_nothing_is_missing() {
    std::int64_t reached = std::max(proven_end_, state_.start.offset);
    for (const auto& [name, size] : files_) {
      // Compaction never writes an empty segment.
      const NumberedName parsed = parse_name(name);
      if (parsed.extension == ".log") reached = std::max(reached, parsed.first + (parsed.second > 0 ? 1 : 0));
    }
    if (state_.end >= reached) return;
    const Segment* last = state_.segments.empty() ? nullptr : state_.segments.back().get();
    throw_damage(last != nullptr ? path(last->log_name()) : folder_,
                 fmt::format("the log is damaged at offset {} (byte {}), but was durable up to offset {} at least",
                             state_.end, last != nullptr ? last->size : 0, reached));
  }

  // The journal will be gone by the next start, which must not then take the damage for a torn tail.
  void keep_proof() {
    if (proven_end_ == 0) return;
    disk_.files().create(path(fmt::format("{}-0.durable", proven_end_)));
    disk_.files().sync_folder(folder_);
  }

  // After a crash of the process alone, what was read may be only in the page cache.
  void settle_last_segment() {
    if (state_.segments.empty()) return;
    const Segment& last = *state_.segments.back();
    const std::string file = path(last.log_name());
    const std::int64_t torn = files_.at(last.log_name()) - last.size;
    if (torn > 0) {
      log::warning("{}: cut {} bytes after offset {} that a crash left unfinished", file, torn, state_.end);
      disk_.open(file)->truncate(last.size);
    }
    if (torn > 0 || state_.end > std::max(proven_end_, checkpoint_end_)) disk_.open(file)->sync();
    if (last.size == 0) state_.segments.pop_back();
  }

  void remove_leftovers() {
    std::set<std::string> needed{std::string(checkpoint_name), state_.start.file_name()};
    for (const auto& segment : state_.segments) needed.insert({segment->log_name(), segment->index_name()});
    std::erase_if(files_, [&](const auto& file) {
      const std::string_view extension = parse_name(file.first).extension;
      const bool ours =
          extension == ".log" || extension == ".index" || extension == ".start" || extension == ".durable";
      return !ours || needed.contains(file.first);
    });
    if (files_.empty()) return;
    // The checkpoint or start that makes them leftovers may not be durable yet.
    disk_.files().sync_folder(folder_);
    for (const auto& [name, size] : files_) disk_.remove(path(name));
  }

  Disk& disk_;
  const std::string& folder_;
  FileSystem::Listing files_;
  std::int64_t proven_end_;
  std::int64_t now_ms_;
  std::int64_t checkpoint_end_ = 0;
  LogStart start_;
  LogState state_;
};

}  // namespace

std::string LogStart::file_name() const { return fmt::format("{}-{}.start", offset, first_segment); }

LogState recover_log(Disk& disk, const std::string& folder, std::int64_t proven_end, std::int64_t now_ms) {
  return Recovery(disk, folder, proven_end, now_ms).run();
}

}  // namespace antipode::storage
