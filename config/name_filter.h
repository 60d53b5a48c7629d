#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace re2 {
class RE2;
}

namespace antipode::config {

inline constexpr std::size_t max_topic_name_length = 249;

[[nodiscard]] bool is_legal_topic_name(std::string_view name);

// One entry of a list such as `topics`. A legal topic name means that name; anything else is a whole-name pattern.
class NameRule {
 public:
  static Result<NameRule> parse(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] bool literal() const { return pattern_ == nullptr; }
  [[nodiscard]] bool matches(std::string_view name) const;

 private:
  std::string text_;
  std::shared_ptr<const re2::RE2> pattern_;
};

struct Choice {
  enum class Kind : std::uint8_t {
    named,      // Chosen by a literal entry.
    matched,    // Chosen by a pattern.
    excluded,   // Included by some entry, but `rule` excludes it.
    reserved,   // The pattern `rule` would match, but patterns never choose `__*` or `antipode.*`.
    unmatched,  // No entry includes it.
  };
  Kind kind = Kind::unmatched;
  std::string rule;  // The entry that decided.

  [[nodiscard]] bool chosen() const { return kind == Kind::named || kind == Kind::matched; }
};

// A literal beats any pattern; between two of a kind, exclusion wins.
struct NameFilter {
  std::vector<NameRule> include;
  std::vector<NameRule> exclude;

  [[nodiscard]] Choice choose(std::string_view name) const;
};

}  // namespace antipode::config
