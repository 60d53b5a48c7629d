#include "integration-tests/harness/acls.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <sstream>
#include <vector>

#include "integration-tests/harness/client.h"

namespace antipode::harness {
namespace {

using Binding = Owned<rd_kafka_AclBinding_t, rd_kafka_AclBinding_destroy>;

template <class Enum>
Enum named(const std::string& word, const char* (*name_of)(Enum), int count) {
  for (int number = 0; number < count; ++number) {
    if (word == name_of(static_cast<Enum>(number))) return static_cast<Enum>(number);
  }
  throw Failure("an ACL cannot have the word " + word);
}

// `make` gives a binding or a filter.
Binding parse(const std::string& acl, decltype(rd_kafka_AclBinding_new)* make) {
  std::string permission;
  std::string user;
  std::string operation;
  std::string resource;
  std::string name;
  std::istringstream(acl) >> permission >> user >> operation >> resource >> name;
  const bool prefixed = name.ends_with("..");
  if (prefixed) name.resize(name.size() - 2);
  return Binding(
      make(named(resource, rd_kafka_ResourceType_name, RD_KAFKA_RESOURCE__CNT), name.c_str(),
           prefixed ? RD_KAFKA_RESOURCE_PATTERN_PREFIXED : RD_KAFKA_RESOURCE_PATTERN_LITERAL, ("User:" + user).c_str(),
           "*", named(operation, rd_kafka_AclOperation_name, RD_KAFKA_ACL_OPERATION__CNT),
           named(permission, rd_kafka_AclPermissionType_name, RD_KAFKA_ACL_PERMISSION_TYPE__CNT), nullptr, 0));
}

std::string user_of(const rd_kafka_AclBinding_t* acl) {
  return std::string(rd_kafka_AclBinding_principal(acl)).substr(std::string_view("User:").size());
}

std::string words_of(const rd_kafka_AclBinding_t* acl) {
  const bool prefixed = rd_kafka_AclBinding_resource_pattern_type(acl) == RD_KAFKA_RESOURCE_PATTERN_PREFIXED;
  return fmt::format("{} {} {} {} {}{}", rd_kafka_AclPermissionType_name(rd_kafka_AclBinding_permission_type(acl)),
                     user_of(acl), rd_kafka_AclOperation_name(rd_kafka_AclBinding_operation(acl)),
                     rd_kafka_ResourceType_name(rd_kafka_AclBinding_restype(acl)), rd_kafka_AclBinding_name(acl),
                     prefixed ? ".." : "");
}

void ask(const std::string& bootstrap, const Properties& login, const auto& send, const auto& read) {
  const Client client = make_client(RD_KAFKA_PRODUCER, bootstrap, login);
  const Queue queue(rd_kafka_queue_new(client.get()));
  send(client.get(), queue.get());
  const Event event(rd_kafka_queue_poll(queue.get(), patience_ms));
  check(event ? rd_kafka_event_error(event.get()) : RD_KAFKA_RESP_ERR__TIMED_OUT, "asking about ACLs");
  read(event.get());
}

void ignore(rd_kafka_event_t* /*event*/) {}

}  // namespace

void Acls::add(const std::set<std::string>& acls) const {
  std::vector<Binding> owned;
  std::vector<rd_kafka_AclBinding_t*> bindings;
  bindings.reserve(acls.size());
  for (const std::string& acl : acls) bindings.push_back(owned.emplace_back(parse(acl, rd_kafka_AclBinding_new)).get());
  const auto send = [&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    rd_kafka_CreateAcls(client, bindings.data(), bindings.size(), nullptr, queue);
  };
  ask(bootstrap_, login_, send, ignore);
  wait_until("the ACLs are added", [&] { return std::ranges::includes(list(), acls); });
}

void Acls::remove(const std::string& acl) const {
  const Binding filter = parse(acl, rd_kafka_AclBindingFilter_new);
  const auto send = [&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    auto* filters = filter.get();
    rd_kafka_DeleteAcls(client, &filters, 1, nullptr, queue);
  };
  ask(bootstrap_, login_, send, ignore);
  wait_until("the ACL is removed", [&] { return !list().contains(acl); });
}

std::set<std::string> Acls::list(const std::string& user) const {
  const Binding filter(rd_kafka_AclBindingFilter_new(RD_KAFKA_RESOURCE_ANY, nullptr, RD_KAFKA_RESOURCE_PATTERN_ANY,
                                                     nullptr, nullptr, RD_KAFKA_ACL_OPERATION_ANY,
                                                     RD_KAFKA_ACL_PERMISSION_TYPE_ANY, nullptr, 0));
  std::set<std::string> acls;
  const auto send = [&](rd_kafka_t* client, rd_kafka_queue_t* queue) {
    rd_kafka_DescribeAcls(client, filter.get(), nullptr, queue);
  };
  ask(bootstrap_, login_, send, [&](rd_kafka_event_t* event) {
    std::size_t count = 0;
    const auto** found = rd_kafka_DescribeAcls_result_acls(rd_kafka_event_DescribeAcls_result(event), &count);
    for (const auto* acl : std::span(found, count)) {
      if (user.empty() || user_of(acl) == user) acls.insert(words_of(acl));
    }
  });
  return acls;
}

Properties scram_login(const std::string& ca_file, const std::string& user, const std::string& password) {
  return {{"security.protocol", "sasl_ssl"},
          {"ssl.ca.location", ca_file},
          {"sasl.mechanism", "SCRAM-SHA-512"},
          {"sasl.username", user},
          {"sasl.password", password}};
}

}  // namespace antipode::harness
