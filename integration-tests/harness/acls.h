#pragma once

#include <set>
#include <string>

#include "integration-tests/harness/record.h"

namespace antipode::harness {

// Manages a cluster's ACLs with librdkafka. Each is five words, such as "ALLOW alice READ TOPIC orders", where the user
// stands for User:alice, and a name that ends in ".." is a prefix. A change returns once the cluster shows it.
class Acls {
 public:
  explicit Acls(std::string bootstrap, Properties login = {})
      : bootstrap_(std::move(bootstrap)), login_(std::move(login)) {}

  void add(const std::set<std::string>& acls) const;
  void remove(const std::string& acl) const;
  // Those of one user, or of all.
  [[nodiscard]] std::set<std::string> list(const std::string& user = "") const;

 private:
  std::string bootstrap_;
  Properties login_;
};

// For a client that speaks TLS and SCRAM.
[[nodiscard]] Properties scram_login(const std::string& ca_file, const std::string& user, const std::string& password);

}  // namespace antipode::harness
