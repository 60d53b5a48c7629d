#include "protocol/group_messages.h"

#include "protocol/wire_codec.h"

namespace antipode::protocol {

ANTIPODE_INSTANTIATE_CODEC(ListGroupsRequest);
ANTIPODE_INSTANTIATE_CODEC(OffsetFetchRequest);
ANTIPODE_INSTANTIATE_CODEC(OffsetCommitRequest);
ANTIPODE_INSTANTIATE_CODEC(JoinGroupRequest);
ANTIPODE_INSTANTIATE_CODEC(SyncGroupRequest);
ANTIPODE_INSTANTIATE_CODEC(HeartbeatRequest);
ANTIPODE_INSTANTIATE_CODEC(LeaveGroupRequest);
ANTIPODE_INSTANTIATE_CODEC(DescribeGroupsRequest);
ANTIPODE_INSTANTIATE_CODEC(DeleteGroupsRequest);
ANTIPODE_INSTANTIATE_CODEC(TxnOffsetCommitRequest);
ANTIPODE_INSTANTIATE_CODEC(OffsetDeleteRequest);

}  // namespace antipode::protocol
