#include "config/name_filter.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace antipode::config {
namespace {

constexpr std::int64_t max_pattern_memory = 1 << 20;

// "orders-*" is a valid regular expression, but not the one that its writer meant.
std::optional<std::string> glob_as_pattern(std::string text) {
  static const RE2 glob{R"(([\w.*-]*[\w*-])?\*[\w.*-]*)"};
  if (!RE2::FullMatch(text, glob)) return std::nullopt;
  RE2::GlobalReplace(&text, R"(\.)", R"(\\.)");
  RE2::GlobalReplace(&text, R"(\*+)", ".*");
  return text;
}

const NameRule* first_match(const std::vector<NameRule>& rules, std::string_view name, bool literal) {
  const auto found = std::ranges::find_if(
      rules, [&](const NameRule& rule) { return rule.literal() == literal && rule.matches(name); });
  return found == rules.end() ? nullptr : &*found;
}

}  // namespace

bool is_legal_topic_name(std::string_view name) {
  static const RE2 characters{R"([\w.-]+)"};
  return name.size() <= max_topic_name_length && name != "." && name != ".." && RE2::FullMatch(name, characters);
}

Result<NameRule> NameRule::parse(std::string text) {
  if (text.empty()) return fail("an empty name matches nothing", R"(remove it, or write ".*" to match everything)");
  NameRule rule;
  rule.text_ = std::move(text);
  if (is_legal_topic_name(rule.text_)) return rule;

  if (const auto pattern = glob_as_pattern(rule.text_)) {
    return fail(fmt::format("{:?} looks like a glob, but patterns are regular expressions", rule.text_),
                fmt::format("write {:?}", *pattern));
  }
  RE2::Options options{RE2::Quiet};
  options.set_max_mem(max_pattern_memory);
  rule.pattern_ = std::make_shared<const RE2>(rule.text_, options);
  if (!rule.pattern_->ok()) {
    return fail(fmt::format("{:?} is neither a name nor a valid pattern: {}", rule.text_, rule.pattern_->error()),
                "use RE2 syntax; in place of a negative lookahead, use an exclude_ key");
  }
  return rule;
}

bool NameRule::matches(std::string_view name) const {
  return literal() ? name == text_ : RE2::FullMatch(name, *pattern_);
}

Choice NameFilter::choose(std::string_view name) const {
  using enum Choice::Kind;
  const NameRule* chooser = first_match(include, name, /*literal=*/true);
  if (!chooser) chooser = first_match(include, name, /*literal=*/false);
  if (!chooser) return {};
  if (!chooser->literal() && (name.starts_with("__") || name.starts_with("antipode."))) {
    return {.kind = reserved, .rule = chooser->text()};
  }

  const NameRule* excluder = first_match(exclude, name, /*literal=*/true);
  if (!excluder && !chooser->literal()) excluder = first_match(exclude, name, /*literal=*/false);
  if (excluder) return {.kind = excluded, .rule = excluder->text()};
  return {.kind = chooser->literal() ? named : matched, .rule = chooser->text()};
}

}  // namespace antipode::config
