#include "mirror/record_filter.h"

#include <algorithm>

#include "protocol/selection.h"

namespace antipode::mirror {
namespace {

bool overlaps(const std::vector<offsets::Run>* runs, SourceOffset from, SourceOffset to) {
  return runs != nullptr && std::ranges::any_of(*runs, [&](const offsets::Run& run) {
           return run.source < to && from < run.source + run.count;
         });
}

}  // namespace

bool may_leave(const config::Flow& flow, const protocol::Record& record) {
  if (!flow.only) return true;
  const auto value = protocol::last_header(record, flow.only->header);
  return value && flow.only->matches.matches(*value);
}

Result<protocol::Committed> keep_wanted(const config::Flow& flow, const std::vector<offsets::Run>* crossed,
                                        protocol::Committed records) {
  if (records.spans.empty() || (!flow.only && !overlaps(crossed, records.spans.front().span.first, records.next)))
    return records;
  return protocol::select(std::move(records), [&](const protocol::Record& record) {
    return may_leave(flow, record) && !overlaps(crossed, {record.offset}, {record.offset + 1});
  });
}

}  // namespace antipode::mirror
