#include "broker/transaction_api.h"

#include "broker/refusal.h"

namespace antipode::broker {
namespace {

constexpr std::size_t max_transactional_id_bytes = 1024;

Producer caller_of(const auto& request) { return {.id = request.producer_id, .epoch = request.producer_epoch}; }

// Older versions of a request do not know PRODUCER_FENCED.
ErrorCode code_for(const Result<Producer>& result, bool knows_fenced) {
  if (result) return ErrorCode::none;
  const ErrorCode code = code_of(result.error());
  return code == ErrorCode::producer_fenced && !knows_fenced ? ErrorCode::invalid_producer_epoch : code;
}

}  // namespace

GroupCaller group_caller(const Call& call) {
  return {.version = call.version, .client_id = std::string(call.client_id), .host = '/' + call.peer->host};
}

Task<protocol::InitProducerIdResponse> TransactionApi::handle(protocol::InitProducerIdRequest request, Call& call) {
  const auto& id = request.transactional_id;
  const Producer claimed = caller_of(request);
  Result<Producer> granted = refuse(ErrorCode::invalid_request);
  if (!id) {
    granted = co_await coordinator_.new_producer();
  } else if (!id->empty() && id->size() <= max_transactional_id_bytes && (claimed.id < 0) == (claimed.epoch < 0)) {
    granted = co_await coordinator_.initialise(*id, claimed, request.transaction_timeout_ms);
  }
  const Producer producer = granted.value_or(Producer{});
  co_return protocol::InitProducerIdResponse{
      .error_code = code_for(granted, call.version >= 4), .producer_id = producer.id, .producer_epoch = producer.epoch};
}

Task<protocol::AddPartitionsToTxnResponse> TransactionApi::handle(protocol::AddPartitionsToTxnRequest request,
                                                                  Call& call) {
  protocol::AddPartitionsToTxnResponse response;
  std::vector<PartitionId> known;
  bool all_known = true;
  for (const auto& [name, partitions] : request.topics) {
    auto& answers = response.results.emplace_back(name).results_by_partition;
    const auto topic = catalog_.topic(name);
    for (const std::int32_t index : partitions) {
      const auto log = Catalog::log(topic, index);
      answers.emplace_back(index, log ? ErrorCode::none : code_of(log.error()));
      if (log) known.push_back({.topic = (*topic)->id, .partition = index});
      all_known = all_known && log;
    }
  }
  Result<Producer> added = refuse(ErrorCode::operation_not_attempted);
  if (all_known) {
    added = co_await coordinator_.add(request.transactional_id, caller_of(request), std::move(known), false);
  }
  for (auto& topic : response.results) {
    for (auto& [index, code] : topic.results_by_partition) {
      if (code == ErrorCode::none) code = code_for(added, call.version >= 2);
    }
  }
  co_return response;
}

Task<protocol::EndTxnResponse> TransactionApi::handle(protocol::AddOffsetsToTxnRequest request, Call& call) {
  const auto added = co_await coordinator_.add(request.transactional_id, caller_of(request), {}, true);
  co_return protocol::EndTxnResponse{.error_code = code_for(added, call.version >= 2)};
}

Task<protocol::EndTxnResponse> TransactionApi::handle(protocol::EndTxnRequest request, Call& call) {
  const auto ended = co_await coordinator_.end(request.transactional_id, caller_of(request), request.committed);
  co_return protocol::EndTxnResponse{.error_code = code_for(ended, call.version >= 2)};
}

Task<protocol::TxnOffsetCommitResponse> TransactionApi::handle(protocol::TxnOffsetCommitRequest request, Call& call) {
  const auto allowed = coordinator_.check_write(request.transactional_id, caller_of(request), std::nullopt);
  if (!allowed) co_return refuse_commit(request, code_of(allowed.error()));
  co_return co_await groups_.handle(std::move(request), group_caller(call));
}

}  // namespace antipode::broker
