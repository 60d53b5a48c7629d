#include "protocol/transaction_messages.h"

#include "protocol/wire_codec.h"

namespace antipode::protocol {

ANTIPODE_INSTANTIATE_CODEC(InitProducerIdRequest);
ANTIPODE_INSTANTIATE_CODEC(AddPartitionsToTxnRequest);
ANTIPODE_INSTANTIATE_CODEC(EndTxnRequest);
ANTIPODE_INSTANTIATE_CODEC(AddOffsetsToTxnRequest);

}  // namespace antipode::protocol
