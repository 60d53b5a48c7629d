#include "protocol/mirror_messages.h"

#include "protocol/wire_codec.h"

namespace antipode::protocol {

ANTIPODE_INSTANTIATE_CODEC(OpenMirrorRequest);
ANTIPODE_INSTANTIATE_CODEC(AppendMirrorRequest);

}  // namespace antipode::protocol
