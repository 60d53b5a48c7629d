#include "protocol/group_messages.h"

#include "protocol/wire_codec.h"

namespace antipode::protocol {

ANTIPODE_INSTANTIATE_CODEC(ListGroupsRequest);
ANTIPODE_INSTANTIATE_CODEC(OffsetFetchRequest);
ANTIPODE_INSTANTIATE_CODEC(OffsetCommitRequest);

}  // namespace antipode::protocol
