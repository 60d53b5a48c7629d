#include "protocol/log_messages.h"

#include "protocol/wire_codec.h"

namespace antipode::protocol {

ANTIPODE_INSTANTIATE_CODEC(ProduceRequest);
ANTIPODE_INSTANTIATE_CODEC(FetchRequest);
ANTIPODE_INSTANTIATE_CODEC(ListOffsetsRequest);
ANTIPODE_INSTANTIATE_CODEC(OffsetForLeaderEpochRequest);
ANTIPODE_INSTANTIATE_CODEC(DeleteRecordsRequest);

}  // namespace antipode::protocol
