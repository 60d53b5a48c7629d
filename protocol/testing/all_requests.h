#pragma once

#include <gtest/gtest.h>

#include <string>

#include "protocol/acl_messages.h"
#include "protocol/cluster_messages.h"
#include "protocol/group_messages.h"
#include "protocol/log_messages.h"
#include "protocol/sasl_messages.h"
#include "protocol/transaction_messages.h"

namespace antipode::protocol {

using AllRequests =
    ::testing::Types<DescribeAclsRequest, CreateAclsRequest, DeleteAclsRequest, ProduceRequest, FetchRequest,
                     ListOffsetsRequest, ApiVersionsRequest, MetadataRequest, CreateTopicsRequest,
                     CreatePartitionsRequest, DescribeConfigsRequest, SaslHandshakeRequest, SaslAuthenticateRequest,
                     IncrementalAlterConfigsRequest, FindCoordinatorRequest, ListGroupsRequest, OffsetFetchRequest,
                     OffsetCommitRequest, JoinGroupRequest, SyncGroupRequest, HeartbeatRequest, LeaveGroupRequest,
                     DescribeGroupsRequest, DeleteGroupsRequest, TxnOffsetCommitRequest, OffsetDeleteRequest,
                     InitProducerIdRequest, AddPartitionsToTxnRequest, EndTxnRequest, AddOffsetsToTxnRequest,
                     AlterConfigsRequest, DeleteTopicsRequest, OffsetForLeaderEpochRequest, DeleteRecordsRequest>;

struct ApiNames {
  template <class Request>
  static std::string GetName(int /*index*/) {  // NOLINT(readability-identifier-naming): GoogleTest looks it up.
    return std::string(Request::api.name);
  }
};

}  // namespace antipode::protocol
