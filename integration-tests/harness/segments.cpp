#include "integration-tests/harness/segments.h"

#include <array>
#include <set>

namespace antipode::harness {
namespace {

constexpr std::array codecs{"none", "gzip", "snappy", "lz4", "zstd"};
constexpr std::size_t length_at = 8;
constexpr std::size_t length_end = 12;
constexpr std::size_t magic_at = 16;
constexpr std::size_t old_attributes_at = 17;
constexpr std::size_t low_attributes_at = 22;
constexpr std::size_t record_count_at = 57;
constexpr unsigned codec_bits = 0x07;
constexpr unsigned transactional_bit = 0x10;
constexpr unsigned control_bit = 0x20;

void scan(std::string_view segment, std::vector<StoredBatch>& batches) {
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(segment.at(at)); };
  const auto int32 = [&](std::size_t start) {
    std::uint32_t value = 0;
    for (std::size_t at = start; at < start + sizeof value; ++at) value = (value << 8U) | byte(at);
    return value;
  };
  while (segment.size() > low_attributes_at) {
    const std::size_t size = length_end + int32(length_at);
    if (size > segment.size()) return;  // The broker is still writing it.
    const int format = byte(magic_at);
    const unsigned attributes = byte(format < 2 ? old_attributes_at : low_attributes_at);
    if ((attributes & control_bit) == 0) {
      batches.push_back({.format = format,
                         .codec = codecs.at(attributes & codec_bits),
                         .bytes = static_cast<std::int64_t>(size),
                         .records = format < 2 ? 0 : int32(record_count_at),
                         .transactional = (attributes & transactional_bit) != 0});
    }
    segment.remove_prefix(size);
  }
}

}  // namespace

std::vector<StoredBatch> stored_batches(const Path& partition_folder) {
  std::set<Path> segments;
  for (const auto& entry : std::filesystem::directory_iterator(partition_folder)) {
    if (entry.path().extension() == ".log") segments.insert(entry.path());
  }
  std::vector<StoredBatch> batches;
  for (const Path& segment : segments) scan(read_file(segment), batches);
  return batches;
}

}  // namespace antipode::harness
