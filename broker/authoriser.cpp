#include "broker/authoriser.h"

#include "base/log.h"

namespace antipode::broker {
namespace {

constexpr Duration denial_memory = 1min;
constexpr std::size_t denials_logged = 100;
constexpr std::size_t longest_name_logged = 256;

}  // namespace

protocol::Operations Authoriser::allowed(const net::Peer& peer, Acl::Resource resource, std::string_view name) const {
  if (super_users_.contains(peer.principal)) return protocol::Operations::on(resource);
  return store_.acls().allowed({.principal = peer.principal, .host = peer.host}, resource, name);
}

bool Authoriser::may_write_some_topic(const net::Peer& peer) const {
  return super_users_.contains(peer.principal) ||
         store_.acls().allows_some({.principal = peer.principal, .host = peer.host}, Acl::Resource::topic,
                                   Acl::Operation::write);
}

void Authoriser::note_denial(const net::Peer& peer, Acl::Operation operation, Acl::Resource resource,
                             std::string_view name) {
  if (loop_.now() >= forget_at_) {
    logged_.clear();
    forget_at_ = loop_.now() + denial_memory;
  }
  if (logged_.size() == denials_logged) return;
  const auto [line, fresh] = logged_.insert(
      fmt::format("denied {} on {} {:?} to {:?} from {}", protocol::name_of(operation), protocol::name_of(resource),
                  name.substr(0, longest_name_logged), peer.principal, peer.host));
  if (fresh) log::warning("{}", *line);
  if (logged_.size() == denials_logged) log::warning("further denials go unlogged for up to a minute");
}

}  // namespace antipode::broker
