#include "storage/journal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "protocol/batch.h"
#include "storage/encoding.h"
#include "storage/errors.h"
#include "storage/segment.h"

namespace antipode::storage {
namespace {

constexpr std::size_t frame_header_size = 24;
constexpr std::size_t most_blocks_kept = 512;

struct Frame {
  std::int64_t synced_before = 0;  // How much of the file was durable when this was written.
  std::string_view entries;
};

std::optional<Frame> parse_frame(std::string_view bytes, std::string_view marker) {
  ByteReader in(bytes);
  if (in.bytes(marker.size()) != marker) return std::nullopt;
  const auto crc = in.big_endian<std::uint32_t>();
  const std::string_view covered = in.rest();
  const Frame frame{.synced_before = in.big_endian<std::int64_t>(),
                    .entries = in.bytes(in.big_endian<std::uint32_t>())};
  if (!in.ok() || crc != protocol::crc32c(covered.substr(0, covered.size() - in.rest().size()))) return std::nullopt;
  return frame;
}

std::vector<JournalEntry> parse_journal(std::string_view bytes, std::uint64_t id, const std::string& path) {
  std::string marker;
  append_big_endian(marker, id);
  std::vector<JournalEntry> entries;
  std::size_t sound = 0;
  while (const std::optional<Frame> frame = parse_frame(bytes.substr(sound), marker)) {
    for (Decoder decoder{ByteReader(frame->entries)}; !decoder.in.rest().empty();) decoder(entries.emplace_back());
    sound += frame_header_size + frame->entries.size();
  }
  for (std::size_t at = bytes.find(marker, sound); at != std::string_view::npos; at = bytes.find(marker, at + 1)) {
    if (const auto later = parse_frame(bytes.substr(at), marker);
        later && std::cmp_greater(later->synced_before, sound)) {
      throw_damage(path, fmt::format("the journal is damaged at byte {}", sound),
                   "restore the file, or remove it to go on without any writes that only it held");
    }
  }
  return entries;
}

// `entries` belong to one file.
void rewrite(File& file, std::span<const JournalEntry* const> entries) {
  std::vector<std::string_view> run;
  std::int64_t start = 0;
  std::int64_t end = 0;
  for (const JournalEntry* entry : entries) {
    if (entry->position != end) {
      if (!run.empty()) file.write(start, std::exchange(run, {}));
      start = entry->position;
    }
    run.push_back(entry->bytes);
    end = entry->position + std::ssize(entry->bytes);
  }
  file.write(start, run);
}

void replay(Disk& disk, const std::vector<JournalEntry>& entries, Replayed& replayed) {
  std::map<std::pair<PartitionId, std::int64_t>, std::vector<const JournalEntry*>> by_segment;
  for (const JournalEntry& entry : entries) {
    std::int64_t& proven = replayed.proven_ends[entry.partition];
    proven = std::max(proven, entry.end_offset);
    if (!entry.bytes.empty()) by_segment[{entry.partition, entry.segment}].push_back(&entry);
  }
  for (const auto& [segment, writes] : by_segment) {
    const std::string path = fmt::format("{}/{}", disk.folder_of(segment.first), segment_name(segment.second, 0));
    if (const std::shared_ptr<File> file = disk.open_if_present(path)) {
      rewrite(*file, writes);
      replayed.segments.insert(path);
    }
  }
}

}  // namespace

JournalFile::JournalFile(std::shared_ptr<Disk> disk, std::uint64_t id)
    : disk_(std::move(disk)), id_(id), name_(disk_->path(fmt::format("journal/{:016x}", id))) {}

// The frames that the spare holds have another id, so they do not count.
void JournalFile::open() {
  FileSystem& files = disk_->files();
  const std::string spare = disk_->path(spare_journal);
  direct_ = files.open_direct(spare);
  if (direct_) files.rename(spare, name_);
  file_ = direct_ ? files.open(name_) : files.create(name_);
  if (!file_) throw_damage(name_, "the file is missing");
  files.sync_folder(disk_->path("journal"));
}

void JournalFile::overwrite(std::span<const std::string_view> frame, bool sync) {
  const std::size_t kept = size_ % disk_block;
  std::size_t end = kept;
  for (const std::string_view piece : frame) end += piece.size();
  const std::size_t count = (end + disk_block - 1) / disk_block;
  if (blocks_.size() < count) blocks_.resize(count);
  const std::span bytes(reinterpret_cast<char*>(blocks_.data()), count * disk_block);
  auto next = bytes.subspan(kept).begin();
  for (const std::string_view piece : frame) next = std::ranges::copy(piece, next).out;
  std::fill(next, bytes.end(), '\0');
  // A direct write waits for the disk, which a frame that is not synced need not.
  (sync ? direct_ : file_)->write(size_ - static_cast<std::int64_t>(kept), std::array{std::string_view(bytes)});
  blocks_.front() = blocks_[count - 1];
  if (count > most_blocks_kept) blocks_ = std::vector{blocks_.front()};
}

void JournalFile::append(std::string_view entries, bool sync) {
  if (!file_) open();
  std::string fields;
  append_big_endian(fields, synced_);
  append_big_endian(fields, static_cast<std::uint32_t>(entries.size()));
  std::string head;
  append_big_endian(head, id_);
  append_big_endian(head, protocol::crc32c(entries, protocol::crc32c(fields)));
  const Result<> appended = attempt([&] {
    const std::array<std::string_view, 3> frame{head, fields, entries};
    direct_ ? overwrite(frame, sync) : file_->write(size_, frame);
    if (sync) file_->sync();
  });
  if (!appended) {
    // After a failed sync the page cache may show bytes that the disk will never get.
    std::ignore = attempt([&] { file_->truncate(synced_); });
    throw DiskFailure{appended.error()};
  }
  size_ += static_cast<std::int64_t>(frame_header_size + entries.size());
  if (sync) synced_ = size_;
}

Replayed replay_journals(Disk& disk) {
  Replayed replayed;
  disk.files().remove(disk.path(spare_journal));
  for (const auto& [name, size] : disk.files().list(disk.path("journal"))) {
    std::uint64_t id = 0;
    if (std::from_chars(name.data(), name.data() + name.size(), id, 16).ptr != name.data() + name.size()) continue;
    const std::string& path = replayed.journals.emplace_back(disk.path("journal/" + name));
    const std::shared_ptr<File> file = disk.files().open(path);
    if (!file) throw_damage(path, "the file is missing");
    // After a crash of the process alone, it may be only in the page cache.
    file->sync();
    const std::string bytes = read_all(*file);
    replay(disk, parse_journal(bytes, id, path), replayed);
    replayed.bytes += size;
  }
  return replayed;
}

}  // namespace antipode::storage
