#include "storage/segment.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "protocol/entry_layout.h"
#include "storage/errors.h"

namespace antipode::storage {
namespace {

constexpr std::int64_t index_interval = 16 * 1024;
constexpr std::int64_t entry_size = 24;

void append_entry(std::string& out, const IndexEntry& entry) {
  const std::size_t start = out.size();
  append_big_endian(out, entry.offset);
  append_big_endian(out, static_cast<std::uint32_t>(entry.position));
  append_big_endian(out, entry.max_timestamp_before);
  append_big_endian(out, protocol::crc32c(std::string_view(out).substr(start)));
}

std::optional<IndexEntry> read_entry(File& file, std::int64_t number) {
  std::array<char, entry_size> bytes{};
  ByteReader in({bytes.data(), file.read(number * entry_size, bytes)});
  const IndexEntry entry{.offset = in.big_endian<std::int64_t>(),
                         .position = in.big_endian<std::uint32_t>(),
                         .max_timestamp_before = in.big_endian<std::int64_t>()};
  const auto crc = in.big_endian<std::uint32_t>();
  if (!in.ok() || crc != protocol::crc32c({bytes.data(), entry_size - sizeof crc})) return std::nullopt;
  return entry;
}

}  // namespace

void Index::add(const IndexEntry& entry) {
  const std::scoped_lock lock(mutex_);
  unsaved_.push_back(entry);
}

void Index::set_saved(std::int64_t count) {
  const std::scoped_lock lock(mutex_);
  saved_ = count;
}

bool Index::save(Disk& disk, const std::string& path, std::int64_t count) {
  std::unique_lock lock(mutex_);
  const std::int64_t from = saved_;
  if (count <= from) return false;
  std::string bytes;
  for (const IndexEntry& entry : std::span(unsaved_).first(count - from)) append_entry(bytes, entry);
  lock.unlock();

  std::shared_ptr<File> file = from == 0 ? nullptr : disk.open_if_present(path);
  const bool created = !file;
  if (created) file = disk.create(path);
  file->write(from * entry_size, std::array{std::string_view(bytes)});
  file->sync();

  lock.lock();
  unsaved_ = std::vector(unsaved_.begin() + (count - from), unsaved_.end());
  saved_ = count;
  return created;
}

std::int64_t Index::find(Disk& disk, const std::string& path,
                         const std::function<bool(const IndexEntry&)>& early_enough) {
  std::unique_lock lock(mutex_);
  if (const auto after = std::ranges::partition_point(unsaved_, std::cref(early_enough)); after != unsaved_.begin()) {
    return std::prev(after)->position;
  }
  std::int64_t high = saved_;
  lock.unlock();

  const std::shared_ptr<File> file = high > 0 ? disk.open_if_present(path) : nullptr;
  std::int64_t position = 0;
  for (std::int64_t low = 0; file && low < high;) {
    const std::int64_t middle = (low + high) / 2;
    if (const std::optional<IndexEntry> entry = read_entry(*file, middle); entry && early_enough(*entry)) {
      position = entry->position;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return position;
}

std::shared_ptr<Segment> Segment::make(std::int64_t base, std::int64_t generation, std::int64_t now_ms) {
  auto segment = std::make_shared<Segment>();
  segment->base = segment->end = base;
  segment->generation = generation;
  segment->created_ms = segment->written_ms = now_ms;
  return segment;
}

void Segment::add(const protocol::BatchHeader& header, std::size_t bytes, std::int64_t now_ms) {
  if (size - indexed_position >= index_interval) {
    index.add({.offset = header.base_offset, .position = size, .max_timestamp_before = max_timestamp});
    indexed_position = size;
    ++index_count;
  }
  size += static_cast<std::int64_t>(bytes);
  end = header.end_offset();
  if (header.record_count > 0) max_timestamp = std::max(max_timestamp, header.max_timestamp);
  written_ms = now_ms;
}

std::string segment_name(std::int64_t base, std::int64_t generation) {
  return fmt::format("{:020}-{}.log", base, generation);
}
std::string Segment::log_name() const { return segment_name(base, generation); }
std::string Segment::index_name() const { return fmt::format("{:020}-{}.index", base, generation); }

std::int32_t gap_check(std::int64_t base_offset) {
  std::string bytes;
  append_big_endian(bytes, base_offset);
  return static_cast<std::int32_t>(protocol::crc32c(bytes) >> 1U);
}

std::string_view Cursor::fetch(std::size_t count) {
  if (position_ - buffered_from_ + count > buffer_.size()) {
    buffer_.resize(std::min<std::size_t>(std::max(count, window_), end_ - position_));
    buffer_.resize(file_->read(position_, buffer_));
    buffered_from_ = position_;
  }
  return std::string_view(buffer_).substr(position_ - buffered_from_, count);
}

bool Cursor::measure() {
  using namespace protocol::layout;
  const std::string_view head = fetch(protocol::batch_header_size);
  if (head.size() < protocol::batch_header_size || head[magic.position] != 2) return false;
  batch_size_ = std::int64_t{load_big_endian<std::int32_t>(&head[length.position])} + std::int64_t{length.end()};
  const auto base = load_big_endian<std::int64_t>(&head[base_offset.position]);
  const auto delta = load_big_endian<std::int32_t>(&head[last_offset_delta.position]);
  return batch_size_ >= std::ssize(head) && batch_size_ <= end_ - position_ && base >= 0 && delta >= 0 &&
         base < std::numeric_limits<std::int64_t>::max() - delta &&
         load_big_endian<std::int32_t>(&head[leader_epoch.position]) == 0;
}

std::optional<protocol::LogEntry> Cursor::try_batch() {
  if (!measure()) return std::nullopt;
  const Result<protocol::LogEntry> entry = protocol::LogReader(fetch(batch_size_)).next();
  return entry ? std::optional(*entry) : std::nullopt;
}

protocol::LogEntry Cursor::batch() {
  const std::optional<protocol::LogEntry> entry = try_batch();
  if (!entry) report_damage();
  return *entry;
}

protocol::BatchHeader Cursor::header() {
  if (!measure()) report_damage();
  return protocol::decode_header(fetch(protocol::batch_header_size));
}

void Cursor::report_damage() const { throw_damage(path_, fmt::format("the batch at byte {} is damaged", position_)); }

}  // namespace antipode::storage
