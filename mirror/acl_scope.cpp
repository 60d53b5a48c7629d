#include "mirror/acl_scope.h"

#include <cctype>
#include <string_view>

#include "protocol/acl_set.h"

namespace antipode::mirror {
namespace {

// Splits at each bar that is outside all parentheses and brackets.
std::vector<std::string_view> alternatives_of(std::string_view pattern) {
  std::vector<std::string_view> alternatives;
  std::size_t start = 0;
  int depth = 0;
  bool in_class = false;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    const char letter = pattern[i];
    if (letter == '\\') {
      ++i;
    } else if (in_class || letter == '[') {
      in_class = letter != ']';
    } else if (letter == '(' || letter == ')') {
      depth += letter == '(' ? 1 : -1;
    } else if (letter == '|' && depth == 0) {
      alternatives.push_back(pattern.substr(start, i - start));
      start = i + 1;
    }
  }
  alternatives.push_back(pattern.substr(start));
  return alternatives;
}

// Takes the characters that stand for themselves, and must be there, off the front of `pattern`.
std::string take_head(std::string_view& pattern) {
  std::string head;
  while (!pattern.empty()) {
    const bool escaped = pattern.size() > 1 && pattern.front() == '\\';
    const std::size_t width = escaped ? 2 : 1;
    const auto letter = static_cast<unsigned char>(pattern[width - 1]);
    const bool plain = escaped ? std::ispunct(letter) != 0
                               : std::isalnum(letter) != 0 || std::string_view("_-:/ ").contains(pattern.front());
    if (!plain || pattern.substr(width).find_first_of("?*{") == 0) break;
    head += static_cast<char>(letter);
    pattern.remove_prefix(width);
  }
  return head;
}

AclScope scope_of(std::string_view pattern, Acl::Resource resource) {
  if (pattern.starts_with('^')) pattern.remove_prefix(1);
  std::string head = take_head(pattern);
  if (pattern.ends_with('$')) pattern.remove_suffix(1);
  if (pattern.empty() && !head.empty()) return {.names = {.resource = resource, .name = head}, .exact = true};
  return {.names = names_starting(std::move(head), resource), .exact = pattern == ".*"};
}

}  // namespace

std::vector<AclScope> scopes_of(const std::vector<config::NameRule>& rules, Acl::Resource resource) {
  std::vector<AclScope> scopes;
  for (const config::NameRule& rule : rules) {
    if (rule.literal()) {
      scopes.push_back({.names = {.resource = resource, .name = rule.text()}, .exact = true});
    } else if (rule.text().contains("(?i") || rule.text().contains("\\Q")) {  // These change what letters mean.
      scopes.push_back({.names = names_starting("", resource)});
    } else {
      for (const std::string_view pattern : alternatives_of(rule.text())) scopes.push_back(scope_of(pattern, resource));
    }
  }
  return scopes;
}

Acl names_starting(std::string prefix, Acl::Resource resource) {
  if (prefix.empty()) return {.resource = resource, .name = std::string(protocol::every_name)};
  return {.resource = resource, .pattern = Acl::Pattern::prefixed, .name = std::move(prefix)};
}

bool is_one_name(const Acl& acl) { return acl.pattern == Acl::Pattern::literal && acl.name != protocol::every_name; }

std::string prefix_of(const Acl& acl) {
  return acl.pattern == Acl::Pattern::literal && acl.name == protocol::every_name ? "" : acl.name;
}

}  // namespace antipode::mirror
