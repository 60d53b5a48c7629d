#include "storage/segment_reader.h"

#include <algorithm>

#include "protocol/records.h"
#include "storage/errors.h"

namespace antipode::storage {
namespace {

constexpr std::size_t header_window = 4096;
constexpr std::size_t min_range_size = 32 * 1024;  // Below this, a copy costs less than another system call.

}  // namespace

SegmentReader::SegmentReader(std::shared_ptr<Disk> disk, std::string folder, std::shared_ptr<Segment> segment)
    : disk_(std::move(disk)),
      folder_(std::move(folder)),
      segment_(std::move(segment)),
      size_(segment_->durable_size),
      end_(segment_->end),
      trusted_from_(segment_->trusted_from) {}

Cursor SegmentReader::cursor_at(std::int64_t position, std::size_t window) const {
  return {disk_->open(path()), path(), position, size_, window};
}

std::int64_t SegmentReader::find(const std::function<bool(const IndexEntry&)>& early_enough) const {
  return segment_->index.find(*disk_, folder_ + '/' + segment_->index_name(),
                              [&](const IndexEntry& entry) { return entry.position < size_ && early_enough(entry); });
}

Cursor SegmentReader::seek(std::int64_t offset, std::size_t window) const {
  Cursor cursor = cursor_at(find([&](const IndexEntry& entry) { return entry.offset <= offset; }), window);
  while (!cursor.done() && cursor.header().end_offset() <= offset) {
    // A damaged header could otherwise hide the batch that was asked for.
    if (cursor.position() < trusted_from_) cursor.batch();
    cursor.advance();
  }
  return cursor;
}

Fetched SegmentReader::read(const ReadRequest& request, std::int64_t limit) const {
  Cursor cursor = seek(request.offset, header_window);
  const std::int64_t first = cursor.position();
  // The log's bookkeeping says that a batch is there.
  if (cursor.done() || cursor.header().end_offset() > end_) cursor.report_damage();
  std::int64_t most = first + static_cast<std::int64_t>(std::min<std::size_t>(request.max_bytes, size_));
  if (request.at_least_one) most = std::max(most, first + cursor.batch_size());

  const std::int64_t near_end =
      find([&](const IndexEntry& entry) { return entry.position <= most && entry.offset < limit; });
  Fetched fetched{.next_offset = request.offset};
  if (near_end > first) cursor = cursor_at(near_end, header_window);
  // Damage further on must not hide the batches before it, so it is left for read_checked to find.
  const Result<> walked = attempt([&] {
    for (; !cursor.done(); cursor.advance()) {
      const protocol::BatchHeader header = cursor.header();
      const bool wanted = header.base_offset < limit && cursor.position() + cursor.batch_size() <= most;
      if (!wanted && cursor.position() == near_end && near_end > first) fetched.next_offset = header.base_offset;
      if (!wanted) break;
      fetched.next_offset = header.end_offset();
    }
  });
  const std::size_t size = cursor.position() - first;
  if (size == 0) return fetched;

  if (walked && request.allow_file_range && size >= min_range_size && first >= trusted_from_) {
    const std::shared_ptr<File> file = disk_->open(path());
    const int descriptor = file->descriptor_if_cached(first, size);
    if (auto pin = descriptor >= 0 ? disk_->pin(file) : nullptr) {
      fetched.range = {.owner = std::move(pin), .descriptor = descriptor, .position = first, .size = size};
      return fetched;
    }
  }
  return read_checked(first, cursor.position());
}

Fetched SegmentReader::read_checked(std::int64_t position, std::int64_t end) const {
  const std::size_t size = end - position;
  const auto buffer = std::make_shared_for_overwrite<char[]>(size);
  const std::string_view bytes(buffer.get(), disk_->open(path())->read(position, {buffer.get(), size}));
  std::size_t sound = 0;
  std::int64_t next_offset = segment_->base;
  for (protocol::LogReader reader(bytes); !reader.done();) {
    const Result<protocol::LogEntry> entry = reader.next();
    if (!entry || entry->header.base_offset < next_offset || entry->header.end_offset() > end_) break;
    sound += entry->bytes.size();
    next_offset = entry->header.end_offset();
  }
  if (sound == 0) cursor_at(position, 0).report_damage();
  return {.bytes = Slice(buffer, bytes.substr(0, sound)), .next_offset = next_offset};
}

std::optional<TimedOffset> SegmentReader::find_time(std::int64_t timestamp, std::int64_t from_offset) const {
  const std::int64_t position = find(
      [&](const IndexEntry& entry) { return entry.max_timestamp_before < timestamp || entry.offset <= from_offset; });
  std::optional<TimedOffset> found;
  for (Cursor cursor = cursor_at(position, scan_window); !found && !cursor.done(); cursor.advance()) {
    const protocol::LogEntry entry = cursor.batch();
    if (entry.header.max_timestamp < timestamp) continue;
    const Result<> visited = protocol::for_each_record(entry, [&](const protocol::Record& record) {
      if (!found && record.timestamp >= timestamp && record.offset >= from_offset) {
        found = {.offset = record.offset, .timestamp = record.timestamp};
      }
    });
    if (!visited) throw_damage(path(), visited.error().what);
  }
  return found;
}

}  // namespace antipode::storage
