#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "broker/acl_store.h"
#include "broker/call.h"

namespace antipode::broker {

// Says what a client that has logged in may do: nothing, unless it is a super user or an ACL allows it.
class Authoriser {
 public:
  Authoriser(Loop& loop, const AclStore& store, const std::vector<std::string>& super_users)
      : loop_(loop), store_(store), super_users_(super_users.begin(), super_users.end()) {}

  [[nodiscard]] protocol::Operations allowed(const net::Peer& peer, Acl::Resource resource,
                                             std::string_view name) const;
  [[nodiscard]] bool may_write_some_topic(const net::Peer& peer) const;
  [[nodiscard]] std::uint64_t revision() const { return store_.revision(); }

  // Logs it, unless it has within the last minute, or has logged too many others.
  void note_denial(const net::Peer& peer, Acl::Operation operation, Acl::Resource resource, std::string_view name);

 private:
  Loop& loop_;
  const AclStore& store_;
  std::set<std::string> super_users_;
  std::set<std::string> logged_;
  Time forget_at_;
};

}  // namespace antipode::broker
