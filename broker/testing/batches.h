#pragma once

#include <string>
#include <vector>

#include "protocol/records.h"

namespace antipode::broker {

// A batch as a producer sends it. The counts and timestamps of `header` are filled in, unless they are set.
inline Slice batch_of(const std::vector<protocol::Record>& records, protocol::BatchHeader header = {}) {
  protocol::BatchBuilder builder(header.codec);
  for (const protocol::Record& record : records) builder.add(record);
  const protocol::Batch batch = builder.finish();
  if (header.record_count == 0) header.record_count = batch.record_count;
  if (header.last_offset_delta == 0) header.last_offset_delta = batch.record_count - 1;
  if (header.max_timestamp == -1) header.max_timestamp = batch.max_timestamp;
  header.base_timestamp = batch.base_timestamp;
  std::string bytes(std::string_view(encode_header(header, batch.payload.view())));
  return Slice(bytes.append(batch.payload.view()));
}

}  // namespace antipode::broker
