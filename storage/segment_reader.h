#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "storage/log.h"
#include "storage/segment.h"

namespace antipode::storage {

// Reads what was durable in a segment when this was made, on the loop's thread. Its calls block, on any thread.
class SegmentReader {
 public:
  SegmentReader(std::shared_ptr<Disk> disk, std::string folder, std::shared_ptr<Segment> segment);

  // The batches that `request` asks for and that start before `limit`. Lists no aborted transactions.
  [[nodiscard]] Fetched read(const ReadRequest& request, std::int64_t limit) const;
  [[nodiscard]] std::optional<TimedOffset> find_time(std::int64_t timestamp, std::int64_t from_offset) const;
  // At the first batch that ends after `offset`.
  [[nodiscard]] Cursor seek(std::int64_t offset, std::size_t window) const;

 private:
  [[nodiscard]] Cursor cursor_at(std::int64_t position, std::size_t window) const;
  [[nodiscard]] std::int64_t find(const std::function<bool(const IndexEntry&)>& early_enough) const;
  [[nodiscard]] Fetched read_checked(std::int64_t position, std::int64_t end) const;
  [[nodiscard]] std::string path() const { return folder_ + '/' + segment_->log_name(); }

  std::shared_ptr<Disk> disk_;
  std::string folder_;
  std::shared_ptr<Segment> segment_;
  std::int64_t size_;
  std::int64_t end_;
  std::int64_t trusted_from_;
};

}  // namespace antipode::storage
