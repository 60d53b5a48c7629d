#pragma once

#include <cstdint>
#include <deque>
#include <limits>
#include <string>
#include <vector>

#include "failover/findings.h"
#include "protocol/records.h"
#include "protocol/reshape.h"

namespace antipode::failover {

// The records of one log that wait to be compared. A batch stays compressed until one of its records is asked for.
class RecordQueue {
 public:
  static constexpr std::int64_t ended = std::numeric_limits<std::int64_t>::max() / 2;

  explicit RecordQueue(OffsetRange range) : unread_(range) {}

  // They must follow what was added before. Those past the range are ignored.
  void add(protocol::Committed records);
  // Copies what waits, which would otherwise keep a whole fetch buffer from its reader.
  void release_buffers();

  [[nodiscard]] OffsetRange unread() const { return unread_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // Whether `head` is known without reading on.
  [[nodiscard]] bool ready() const { return !spans_.empty() || unread_.empty(); }
  // The first record's offset, or `ended`.
  [[nodiscard]] std::int64_t head() const;

  // The batch that starts at the head, if its offsets are consecutive and within the range. Otherwise null.
  [[nodiscard]] const protocol::Batch* whole_batch() const;
  void pop_batch();

  // Makes `front` valid. Requires a head.
  Result<> unpack();
  // Its views last until the next `unpack`.
  [[nodiscard]] protocol::Record front() const;
  void pop();

 private:
  struct Field {
    std::size_t start = 0;
    std::optional<std::size_t> size;
  };
  struct Unpacked {
    std::int64_t timestamp = 0;
    Field key;
    Field value;
    Field headers;
  };

  void drop_batch();
  void advance(std::int64_t count);

  OffsetRange unread_;
  std::deque<SourceSpan> spans_;
  std::deque<protocol::Batch> batches_;
  std::size_t borrowed_ = 0;  // The last this many batches lie in their reader's buffers.
  std::size_t bytes_ = 0;
  std::string contents_;
  std::vector<Unpacked> unpacked_;
  std::size_t next_ = 0;
};

}  // namespace antipode::failover
