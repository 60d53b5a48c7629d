#include "protocol/sasl_messages.h"

#include "protocol/wire_codec.h"

namespace antipode::protocol {

ANTIPODE_INSTANTIATE_CODEC(SaslHandshakeRequest);
ANTIPODE_INSTANTIATE_CODEC(SaslAuthenticateRequest);

}  // namespace antipode::protocol
