#include "broker/acl_store.h"

#include <fmt/format.h>

#include <ranges>

#include "broker/refusal.h"

namespace antipode::broker {
namespace {

using protocol::AclBinding;

constexpr char row_version = 1;

// A row's key is the version, the four enumerators and the three strings. Its value is empty.
std::string key_of(const Acl& acl) {
  const AclBinding binding = AclBinding::of(acl);
  std::string key(1, row_version);
  for (const std::int8_t number :
       {binding.resource_type, binding.pattern_type, binding.operation, binding.permission_type}) {
    append_big_endian(key, number);
  }
  for (const std::string* text : {&acl.name, &acl.principal, &acl.host}) {
    append_unsigned_varint(key, text->size());
    key += *text;
  }
  return key;
}

std::optional<Acl> acl_of(std::string_view key) {
  ByteReader reader(key);
  if (reader.big_endian<char>() != row_version) return std::nullopt;
  AclBinding binding;
  for (std::int8_t* number :
       {&binding.resource_type, &binding.pattern_type, &binding.operation, &binding.permission_type}) {
    *number = reader.big_endian<std::int8_t>();
  }
  for (std::string* text : {&binding.resource_name, &binding.principal, &binding.host}) {
    *text = reader.bytes(reader.unsigned_varint());
  }
  return reader.ok() && reader.rest().empty() ? std::optional(binding.acl()) : std::nullopt;
}

}  // namespace

Result<> AclStore::load() {
  if (table_ == nullptr) return {};
  const auto rows = table_->load();
  if (!rows) return fail(rows.error());
  for (const std::string& key : std::views::keys(*rows)) {
    const auto acl = acl_of(key);
    // It could be a denial, so it cannot be skipped.
    if (!acl) return fail("a stored ACL is of a format that this version cannot read", "run the release that wrote it");
    acls_.insert(*acl);
  }
  return {};
}

Result<> AclStore::admit(std::size_t entries) const {
  if (table_ == nullptr) {
    return refuse(ErrorCode::security_disabled, "nobody logs in here, so there are no ACLs",
                  "set users, keytab or tls.client_ca under [local]");
  }
  if (entries <= most_per_request) return {};
  return refuse(ErrorCode::policy_violation, fmt::format("a request may have {} entries", most_per_request));
}

Task<Result<>> AclStore::change(std::vector<Acl> acls, bool present) {
  while (writing_) co_await written_.wait();
  GroupTable::Changes changes;
  for (const Acl& acl : acls) {
    if (acls_.contains(acl) != present) changes[key_of(acl)] = present ? std::optional("") : std::nullopt;
  }
  if (changes.empty()) co_return {};
  if (present && acls_.size() + changes.size() > most_acls) {
    co_return refuse(ErrorCode::policy_violation, fmt::format("there may be {} ACLs", most_acls), "use prefixes");
  }
  writing_ = true;
  const auto stored = co_await table_->write(std::move(changes));
  writing_ = false;
  written_.notify();
  if (!stored) co_return stored;
  for (const Acl& acl : acls) present ? acls_.insert(acl) : acls_.erase(acl);
  ++revision_;
  co_return {};
}

protocol::DescribeAclsResponse AclStore::handle(const protocol::DescribeAclsRequest& request, Call& /*call*/) const {
  protocol::DescribeAclsResponse response;
  if (!report(admit(1), response) || !report(check_filter(request.filter), response)) return response;
  auto& resources = response.resources;
  for (const Acl& acl : acls_.matching(request.filter)) {
    const auto [type, name, pattern, principal, host, operation, permission] = AclBinding::of(acl);
    if (resources.empty() || resources.back().resource_name != name || resources.back().resource_type != type ||
        resources.back().pattern_type != pattern) {
      resources.emplace_back(type, name, pattern);
    }
    resources.back().acls.emplace_back(principal, host, operation, permission);
  }
  return response;
}

Task<protocol::CreateAclsResponse> AclStore::handle(protocol::CreateAclsRequest request, Call& /*call*/) {
  const Result<> admitted = admit(request.creations.size());
  protocol::CreateAclsResponse response;
  std::vector<Acl> valid;
  for (const AclBinding& binding : request.creations) {
    auto& answer = response.results.emplace_back();
    if (report(admitted, answer) && report(protocol::check_acl(binding.acl()), answer)) valid.push_back(binding.acl());
  }
  const auto stored = co_await change(std::move(valid), true);
  for (auto& answer : response.results) {
    if (answer.error_code == ErrorCode::none) report(stored, answer);
  }
  co_return response;
}

Task<protocol::DeleteAclsResponse> AclStore::handle(protocol::DeleteAclsRequest request, Call& /*call*/) {
  const Result<> admitted = admit(request.filters.size());
  protocol::DeleteAclsResponse response;
  std::set<Acl> doomed;
  for (const protocol::AclFilter& filter : request.filters) {
    auto& answer = response.results.emplace_back();
    if (!report(admitted, answer) || !report(check_filter(filter), answer)) continue;
    // Only the first filter that matches an ACL lists it, which bounds the answer.
    for (const Acl& acl : acls_.matching(filter)) {
      if (doomed.insert(acl).second) answer.matching_acls.push_back({.binding = AclBinding::of(acl)});
    }
    co_await loop_.yield();
  }
  const auto stored = co_await change({doomed.begin(), doomed.end()}, false);
  for (auto& answer : response.results) {
    if (!answer.matching_acls.empty() && !report(stored, answer)) answer.matching_acls.clear();
  }
  co_return response;
}

}  // namespace antipode::broker
