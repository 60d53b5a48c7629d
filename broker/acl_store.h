#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "broker/call.h"
#include "broker/group_service.h"
#include "protocol/acl_set.h"

namespace antipode::broker {

// The node's ACLs, and the requests that manage them. A change takes effect, and is answered, once it is durable.
class AclStore {
 public:
  static constexpr std::size_t most_acls = 1'000'000;
  static constexpr std::size_t most_per_request = 10'000;

  // Without a table, authorisation is off and every request gets SECURITY_DISABLED.
  AclStore(Loop& loop, GroupTable* table) : loop_(loop), table_(table), written_(loop) {}
  Result<> load();

  [[nodiscard]] const protocol::AclSet& acls() const { return acls_; }
  // Rises with each change.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }

  protocol::DescribeAclsResponse handle(const protocol::DescribeAclsRequest& request, Call& call) const;
  Task<protocol::CreateAclsResponse> handle(protocol::CreateAclsRequest request, Call& call);
  Task<protocol::DeleteAclsResponse> handle(protocol::DeleteAclsRequest request, Call& call);

 private:
  [[nodiscard]] Result<> admit(std::size_t entries) const;
  Task<Result<>> change(std::vector<Acl> acls, bool present);

  Loop& loop_;
  GroupTable* table_;
  protocol::AclSet acls_;
  std::uint64_t revision_ = 0;
  bool writing_ = false;
  Signal written_;
};

}  // namespace antipode::broker
