#pragma once

#include <string>
#include <vector>

#include "base/acl.h"
#include "config/name_filter.h"

// Puts the entries of `topics` and `groups` in the terms of ACLs, which know only names and prefixes.
namespace antipode::mirror {

struct AclScope {
  Acl names;           // Only its resource, pattern and name count.
  bool exact = false;  // The entry matches all of these names, and not only some.
};

// Together they span every name that one of the rules matches.
[[nodiscard]] std::vector<AclScope> scopes_of(const std::vector<config::NameRule>& rules, Acl::Resource resource);

// An empty prefix gives the wildcard.
[[nodiscard]] Acl names_starting(std::string prefix, Acl::Resource resource);
[[nodiscard]] bool is_one_name(const Acl& acl);
// What all of its names start with.
[[nodiscard]] std::string prefix_of(const Acl& acl);

}  // namespace antipode::mirror
