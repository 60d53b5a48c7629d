#pragma once

#include "broker/call.h"
#include "broker/catalog.h"
#include "protocol/log_messages.h"

namespace antipode::broker {

// Finds offsets in logs, and moves their starts.
class OffsetsApi {
 public:
  explicit OffsetsApi(const Catalog& catalog) : catalog_(catalog) {}

  Task<protocol::ListOffsetsResponse> handle(protocol::ListOffsetsRequest request, Call& call);
  protocol::OffsetForLeaderEpochResponse handle(const protocol::OffsetForLeaderEpochRequest& request, Call& call);
  Task<protocol::DeleteRecordsResponse> handle(protocol::DeleteRecordsRequest request, Call& call);

 private:
  [[nodiscard]] Result<std::shared_ptr<storage::Log>> log(std::string_view topic, std::int32_t partition,
                                                          std::int32_t leader_epoch) const;
  Task<Result<std::int64_t>> delete_before(std::string_view topic, std::int32_t partition, std::int64_t offset);

  const Catalog& catalog_;
};

}  // namespace antipode::broker
