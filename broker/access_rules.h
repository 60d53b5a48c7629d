#pragma once

#include <functional>
#include <optional>

#include "broker/authoriser.h"
#include "broker/catalog.h"
#include "protocol/acl_messages.h"
#include "protocol/cluster_messages.h"
#include "protocol/group_messages.h"
#include "protocol/log_messages.h"
#include "protocol/transaction_messages.h"

// The rights that each request takes, and the error codes for lacking them, as in Kafka. The router cannot route a
// request that has no `screen` here, unless only trusted peers may send it.
namespace antipode::broker {

// One request's circumstances. They outlive the ruling.
struct Inquiry {
  Authoriser& authoriser;
  const Catalog& catalog;
  Call& call;
};

template <class Request>
struct Ruling {
  using Response = Request::Response;
  std::optional<Response> refusal;  // The whole answer: the handler is not called.
  // Adds the answers for what was taken out of the request, and takes out what the client may not see.
  std::move_only_function<void(Response&)> amend;
};

// Each takes out of the request what is denied.
Ruling<protocol::ProduceRequest> screen(protocol::ProduceRequest& request, Inquiry inquiry);
Ruling<protocol::FetchRequest> screen(protocol::FetchRequest& request, Inquiry inquiry);
Ruling<protocol::ListOffsetsRequest> screen(protocol::ListOffsetsRequest& request, Inquiry inquiry);
Ruling<protocol::OffsetForLeaderEpochRequest> screen(protocol::OffsetForLeaderEpochRequest& request, Inquiry inquiry);
Ruling<protocol::DeleteRecordsRequest> screen(protocol::DeleteRecordsRequest& request, Inquiry inquiry);
Ruling<protocol::MetadataRequest> screen(protocol::MetadataRequest& request, Inquiry inquiry);
Ruling<protocol::FindCoordinatorRequest> screen(protocol::FindCoordinatorRequest& request, Inquiry inquiry);
Ruling<protocol::CreateTopicsRequest> screen(protocol::CreateTopicsRequest& request, Inquiry inquiry);
Ruling<protocol::CreatePartitionsRequest> screen(protocol::CreatePartitionsRequest& request, Inquiry inquiry);
Ruling<protocol::DeleteTopicsRequest> screen(protocol::DeleteTopicsRequest& request, Inquiry inquiry);
Ruling<protocol::DescribeConfigsRequest> screen(protocol::DescribeConfigsRequest& request, Inquiry inquiry);
Ruling<protocol::AlterConfigsRequest> screen(protocol::AlterConfigsRequest& request, Inquiry inquiry);
Ruling<protocol::IncrementalAlterConfigsRequest> screen(protocol::IncrementalAlterConfigsRequest& request,
                                                        Inquiry inquiry);
Ruling<protocol::DescribeAclsRequest> screen(protocol::DescribeAclsRequest& request, Inquiry inquiry);
Ruling<protocol::CreateAclsRequest> screen(protocol::CreateAclsRequest& request, Inquiry inquiry);
Ruling<protocol::DeleteAclsRequest> screen(protocol::DeleteAclsRequest& request, Inquiry inquiry);
Ruling<protocol::JoinGroupRequest> screen(protocol::JoinGroupRequest& request, Inquiry inquiry);
Ruling<protocol::SyncGroupRequest> screen(protocol::SyncGroupRequest& request, Inquiry inquiry);
Ruling<protocol::HeartbeatRequest> screen(protocol::HeartbeatRequest& request, Inquiry inquiry);
Ruling<protocol::LeaveGroupRequest> screen(protocol::LeaveGroupRequest& request, Inquiry inquiry);
Ruling<protocol::ListGroupsRequest> screen(protocol::ListGroupsRequest& request, Inquiry inquiry);
Ruling<protocol::DescribeGroupsRequest> screen(protocol::DescribeGroupsRequest& request, Inquiry inquiry);
Ruling<protocol::DeleteGroupsRequest> screen(protocol::DeleteGroupsRequest& request, Inquiry inquiry);
Ruling<protocol::OffsetCommitRequest> screen(protocol::OffsetCommitRequest& request, Inquiry inquiry);
Ruling<protocol::OffsetFetchRequest> screen(protocol::OffsetFetchRequest& request, Inquiry inquiry);
Ruling<protocol::OffsetDeleteRequest> screen(protocol::OffsetDeleteRequest& request, Inquiry inquiry);
Ruling<protocol::InitProducerIdRequest> screen(protocol::InitProducerIdRequest& request, Inquiry inquiry);
Ruling<protocol::AddPartitionsToTxnRequest> screen(protocol::AddPartitionsToTxnRequest& request, Inquiry inquiry);
Ruling<protocol::AddOffsetsToTxnRequest> screen(protocol::AddOffsetsToTxnRequest& request, Inquiry inquiry);
Ruling<protocol::TxnOffsetCommitRequest> screen(protocol::TxnOffsetCommitRequest& request, Inquiry inquiry);
Ruling<protocol::EndTxnRequest> screen(protocol::EndTxnRequest& request, Inquiry inquiry);

}  // namespace antipode::broker
