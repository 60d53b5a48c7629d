#pragma once

#include "broker/call.h"
#include "broker/catalog.h"
#include "broker/coordinator.h"
#include "protocol/transaction_messages.h"

namespace antipode::broker {

[[nodiscard]] GroupCaller group_caller(const Call& call);

// Puts the coordinator into Kafka's messages.
class TransactionApi {
 public:
  TransactionApi(const Catalog& catalog, Coordinator& coordinator, GroupService& groups)
      : catalog_(catalog), coordinator_(coordinator), groups_(groups) {}

  Task<protocol::InitProducerIdResponse> handle(protocol::InitProducerIdRequest request, Call& call);
  Task<protocol::AddPartitionsToTxnResponse> handle(protocol::AddPartitionsToTxnRequest request, Call& call);
  Task<protocol::EndTxnResponse> handle(protocol::AddOffsetsToTxnRequest request, Call& call);
  Task<protocol::EndTxnResponse> handle(protocol::EndTxnRequest request, Call& call);
  Task<protocol::TxnOffsetCommitResponse> handle(protocol::TxnOffsetCommitRequest request, Call& call);

 private:
  const Catalog& catalog_;
  Coordinator& coordinator_;
  GroupService& groups_;
};

}  // namespace antipode::broker
