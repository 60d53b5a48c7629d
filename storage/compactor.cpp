#include "storage/compactor.h"

#include <algorithm>
#include <array>

#include "protocol/compression.h"
#include "protocol/raw_records.h"
#include "storage/errors.h"
#include "storage/segment_reader.h"

namespace antipode::storage {
namespace {

constexpr std::size_t memory_per_key = 88;  // A hash table's node and bucket, and the allocator's share.

struct KeyedRecord {
  std::int64_t offset = 0;
  std::optional<std::string_view> key;
  bool tombstone = false;
  protocol::RawRecord raw;
};

// False if the records are malformed, perhaps after some were visited.
bool for_each_keyed_record(const protocol::LogEntry& entry, const std::function<void(const KeyedRecord&)>& visit) {
  const protocol::BatchHeader& header = entry.header;
  if (header.record_count == 0) return true;
  protocol::Scratch scratch;
  const auto records = protocol::decompress(header.codec, entry.bytes.substr(protocol::batch_header_size), scratch);
  std::int64_t delta = -1;
  const auto parse = [&](const protocol::RawRecord& raw) {
    const std::int64_t previous = std::exchange(delta, header.dense() ? delta + 1 : raw.offset_delta);
    if (delta <= previous || delta > header.last_offset_delta) return false;
    KeyedRecord record{.offset = header.base_offset + delta, .raw = raw};
    ByteReader in(raw.content);
    if (const std::int64_t size = in.varint(); size >= 0) record.key = in.bytes(size);
    record.tombstone = in.varint() < 0;
    if (in.ok()) visit(record);
    return in.ok();
  };
  return records && protocol::for_each_raw_record(*records, header.record_count, header.base_timestamp, parse);
}

void append_record(std::string& out, const protocol::BatchHeader& header, const KeyedRecord& record) {
  std::string head(1, '\0');  // The attributes.
  append_varint(head, protocol::wrapping_subtract(record.raw.timestamp, header.base_timestamp));
  append_varint(head, record.offset - header.base_offset);
  append_varint(out, std::ssize(head) + std::ssize(record.raw.content));
  out.append(head).append(record.raw.content);
}

void append_batch(std::string& out, const protocol::BatchHeader& header, std::string_view payload) {
  out.append(std::string_view(protocol::encode_header(header, payload))).append(payload);
}

}  // namespace

Compactor::Compactor(Plan plan) : plan_(std::move(plan)), mapped_end_(plan_.dirty_from) {
  for (const AbortedTransaction& aborted : std::exchange(plan_.aborted, {})) {
    aborted_[{aborted.producer_id, aborted.marker_offset}] = aborted.first_offset;
  }
}

Cursor Compactor::open(const std::shared_ptr<Segment>& segment, std::int64_t offset) const {
  return SegmentReader(plan_.disk, plan_.folder, segment).seek(offset, scan_window);
}

void Compactor::stop_if_closing() const {
  if (plan_.disk->closing) throw_disk_error(plan_.folder, "compaction stopped because the store is closing");
}

bool Compactor::is_aborted(const protocol::BatchHeader& header) const {
  if (!header.transactional) return false;
  const auto next = aborted_.lower_bound({header.producer.id, header.base_offset});
  return next != aborted_.end() && next->first.first == header.producer.id && next->second <= header.base_offset;
}

std::int64_t Compactor::map_keys(Segments segments) {
  std::size_t used = 0;
  const auto note = [&](const KeyedRecord& record) {
    if (!record.key) return;
    if (const auto known = newest_.find(*record.key); known != newest_.end()) {
      known->second = record.offset;
    } else {
      newest_.emplace(*record.key, record.offset);
      used += memory_per_key + record.key->size();
    }
  };
  for (const std::shared_ptr<Segment>& segment : segments) {
    if (segment->end <= plan_.dirty_from) continue;
    for (Cursor cursor = open(segment, plan_.dirty_from); !cursor.done(); cursor.advance()) {
      if (used > plan_.memory) return mapped_end_;
      stop_if_closing();
      const protocol::LogEntry entry = cursor.batch();
      if (!entry.header.control && !is_aborted(entry.header)) for_each_keyed_record(entry, note);
      mapped_end_ = entry.header.end_offset();
    }
  }
  return mapped_end_;
}

bool Compactor::keeps_tombstone(std::int64_t offset) {
  if (offset < plan_.expire_before) return false;
  first_tombstone_ = std::min(first_tombstone_, offset);
  return true;
}

void Compactor::filter(const protocol::LogEntry& entry, std::string& out) {
  const protocol::BatchHeader& header = entry.header;
  if (header.base_offset >= mapped_end_) {
    out += entry.bytes;
  } else if (header.control) {
    if (producers_with_records_.erase(header.producer.id) > 0 || keeps_tombstone(header.base_offset)) {
      out += entry.bytes;
    }
  } else if (!is_aborted(header) && filter_records(entry, out) && header.transactional) {
    producers_with_records_.insert(header.producer.id);
  }
}

// Tells whether any remain. Records without a key stay, and so does a batch that cannot be read.
bool Compactor::filter_records(const protocol::LogEntry& entry, std::string& out) {
  protocol::BatchHeader kept = entry.header;
  kept.record_count = 0;
  if (!kept.log_append_time) kept.max_timestamp = -1;
  std::string records;
  const bool sound = for_each_keyed_record(entry, [&](const KeyedRecord& record) {
    if (record.key) {
      const auto newest = newest_.find(*record.key);
      if (newest != newest_.end() && newest->second > record.offset) return;
      if (record.tombstone && !keeps_tombstone(record.offset)) return;
    }
    append_record(records, kept, record);
    ++kept.record_count;
    if (!kept.log_append_time) kept.max_timestamp = std::max(kept.max_timestamp, record.raw.timestamp);
  });
  if (sound && kept.record_count == 0) return false;
  if (!sound || kept.record_count == entry.header.record_count) {
    out += entry.bytes;
  } else {
    append_batch(out, kept, protocol::compress(kept.codec, records));
  }
  return true;
}

std::shared_ptr<Segment> Compactor::rewrite(Segments group) {
  const Segment& last = *group.back();
  auto output = Segment::make(group.front()->base, group.front()->generation + 1, group.front()->created_ms);
  const std::string path = plan_.folder + '/' + output->log_name();
  const std::shared_ptr<File> file = plan_.disk->create(path);
  std::string unwritten;
  const auto flush = [&] {
    file->write(output->size - std::ssize(unwritten), std::array{std::string_view(unwritten)});
    unwritten.clear();
  };
  const auto copy = [&](const protocol::LogEntry& entry) {
    const std::size_t before = unwritten.size();
    filter(entry, unwritten);
    // A segment keeps its last offset, so that a read of any offset in it finds a batch.
    if (unwritten.size() == before && entry.header.end_offset() == last.end) {
      append_batch(unwritten, {.base_offset = last.end - 1, .leader_epoch = leader_epoch}, {});
    }
    const std::string_view added = std::string_view(unwritten).substr(before);
    if (!added.empty()) output->add(protocol::decode_header(added), added.size(), last.written_ms);
    if (unwritten.size() >= scan_window) flush();
  };
  const Result<> written = attempt([&] {
    for (const std::shared_ptr<Segment>& segment : group) {
      for (Cursor cursor = open(segment, 0); !cursor.done(); cursor.advance()) {
        stop_if_closing();
        copy(cursor.batch());
      }
    }
    if (output->end != last.end) throw_damage(plan_.folder + '/' + last.log_name(), "its last offset is wrong");
    flush();
    file->sync();
    plan_.disk->files().sync_folder(plan_.folder);
  });
  if (!written) {
    plan_.disk->remove(path);
    throw DiskFailure{written.error()};
  }
  output->durable_size = output->size;
  output->sealed = true;
  return output;
}

}  // namespace antipode::storage
