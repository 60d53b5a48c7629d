#include "protocol/acl_messages.h"

#include <utility>

#include "protocol/wire_codec.h"

namespace antipode::protocol {

using std::to_underlying;

AclBinding AclBinding::of(const Acl& acl) {
  return {.resource_type = to_underlying(acl.resource),
          .resource_name = acl.name,
          .pattern_type = to_underlying(acl.pattern),
          .principal = acl.principal,
          .host = acl.host,
          .operation = to_underlying(acl.operation),
          .permission_type = to_underlying(acl.permission)};
}

Acl AclBinding::acl() const {
  return {.resource = Acl::Resource{resource_type},
          .pattern = Acl::Pattern{pattern_type},
          .name = resource_name,
          .principal = principal,
          .host = host,
          .operation = Acl::Operation{operation},
          .permission = Acl::Permission{permission_type}};
}

AclFilter AclFilter::every() {
  return {.resource_type = to_underlying(Acl::Resource::any),
          .pattern_type = to_underlying(Acl::Pattern::any),
          .operation = to_underlying(Acl::Operation::any),
          .permission_type = to_underlying(Acl::Permission::any)};
}

AclFilter AclFilter::only(const Acl& acl) {
  return {.resource_type = to_underlying(acl.resource),
          .resource_name = acl.name,
          .pattern_type = to_underlying(acl.pattern),
          .principal = acl.principal,
          .host = acl.host,
          .operation = to_underlying(acl.operation),
          .permission_type = to_underlying(acl.permission)};
}

ANTIPODE_INSTANTIATE_CODEC(DescribeAclsRequest);
ANTIPODE_INSTANTIATE_CODEC(CreateAclsRequest);
ANTIPODE_INSTANTIATE_CODEC(DeleteAclsRequest);

}  // namespace antipode::protocol
