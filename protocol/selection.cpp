#include "protocol/selection.h"

#include <fmt/format.h>

#include "protocol/headers.h"

namespace antipode::protocol {
namespace {

// Steps through the source offsets of committed records.
class Numbering {
 public:
  explicit Numbering(const std::vector<EpochSpan>& spans) : span_(spans.begin()) {}

  EpochSpan next() {
    if (used_ == span_->span.count) {
      ++span_;
      used_ = 0;
    }
    return {{span_->span.first + used_++, 1}, span_->leader_epoch};
  }

 private:
  std::vector<EpochSpan>::const_iterator span_;
  std::int64_t used_ = 0;
};

Result<> visit_numbered(const Batch& batch, Numbering& numbering, auto visit) {
  const Numbering before = numbering;
  auto read = for_each_record(batch, [&](Record record) {
    const EpochSpan at = numbering.next();
    record.offset = at.span.first.value;
    visit(record, at);
  });
  if (read) return read;
  read.error().what =
      fmt::format("the batch at offset {} is unreadable: {}", Numbering(before).next().span.first, read.error().what);
  return read;
}

void extend(std::vector<EpochSpan>& spans, const EpochSpan& more) {
  if (!spans.empty() && spans.back().span.end() == more.span.first && spans.back().leader_epoch == more.leader_epoch) {
    spans.back().span.count += more.span.count;
  } else {
    spans.push_back(more);
  }
}

}  // namespace

Result<> for_each_record(const Committed& records, const std::function<void(const Record&)>& visit) {
  Numbering numbering(records.spans);
  for (const Batch& batch : records.batches) {
    auto read = visit_numbered(batch, numbering, [&](const Record& record, const EpochSpan&) { visit(record); });
    if (!read) return read;
  }
  return {};
}

Result<Committed> select(Committed records, const std::function<bool(const Record&)>& wanted) {
  const std::vector<EpochSpan> spans = std::exchange(records.spans, {});
  Numbering numbering(spans);
  for (Batch& batch : std::exchange(records.batches, {})) {
    BatchBuilder kept(batch.codec);
    const auto read = visit_numbered(batch, numbering, [&](const Record& record, const EpochSpan& at) {
      if (!wanted(record)) return;
      kept.add(record);
      extend(records.spans, at);
    });
    if (!read) return fail(read.error());
    if (kept.record_count() == batch.record_count) {
      records.batches.push_back(std::move(batch));
    } else if (kept.record_count() > 0) {
      records.batches.push_back(kept.finish());
    }
  }
  return records;
}

std::optional<std::string_view> last_header(const Record& record, std::string_view name) {
  std::optional<std::string_view> found;
  const bool sound = for_each_header(record.headers, [&](const Header& header) {
    if (header.name == name) found = header.value;
  });
  return sound ? found : std::nullopt;
}

}  // namespace antipode::protocol
