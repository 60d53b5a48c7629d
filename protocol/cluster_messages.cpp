#include "protocol/cluster_messages.h"

#include "protocol/wire_codec.h"

namespace antipode::protocol {

ANTIPODE_INSTANTIATE_CODEC(ApiVersionsRequest);
ANTIPODE_INSTANTIATE_CODEC(MetadataRequest);
ANTIPODE_INSTANTIATE_CODEC(CreateTopicsRequest);
ANTIPODE_INSTANTIATE_CODEC(CreatePartitionsRequest);
ANTIPODE_INSTANTIATE_CODEC(DescribeConfigsRequest);
ANTIPODE_INSTANTIATE_CODEC(IncrementalAlterConfigsRequest);
ANTIPODE_INSTANTIATE_CODEC(FindCoordinatorRequest);
ANTIPODE_INSTANTIATE_CODEC(AlterConfigsRequest);
ANTIPODE_INSTANTIATE_CODEC(DeleteTopicsRequest);

}  // namespace antipode::protocol
