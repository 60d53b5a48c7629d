#define TOML_IMPLEMENTATION
#include "config/toml.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "config/text.h"

namespace antipode::config {
namespace {

constexpr std::size_t max_file_kib = 1024;
constexpr int max_key_parts = 128;

// toml++ recurses once for each part of a dotted key, with no limit of its own.
Result<> check_key_depth(std::string_view text, const std::filesystem::path& file) {
  static const RE2 deep_key{
      fmt::format(R"(((?:(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*\.[ \t]*){{{}}}))", max_key_parts), RE2::Latin1};
  std::string_view key;
  if (!RE2::PartialMatch(text, deep_key, &key)) return {};
  const auto line = std::ranges::count(text.substr(0, key.data() - text.data()), '\n') + 1;
  return fail({.what = fmt::format("a dotted key has more than the limit of {} parts", max_key_parts),
               .fix = "check that this is the right file",
               .where = fmt::format("{}:{}", file.string(), line)});
}

Error syntax_error(const toml::parse_error& error) {
  const bool backslash = error.description().contains("escape sequence");
  return {.what = fmt::format("not valid TOML: {}", error.description()),
          .fix = backslash ? R"(double the backslash, or use single quotes: 'payments\..*')"
                           : R"(write each key once, as key = "text" or key = ["a", "b"], under its [table])",
          .where = location(error.source())};
}

}  // namespace

Result<toml::table> parse_toml(const std::filesystem::path& file) {
  auto text = read_text(file, max_file_kib);
  if (!text) return fail(std::move(text.error()));
  try {
    return check_key_depth(*text, file).transform([&] { return toml::parse(*text, file.string()); });
  } catch (const toml::parse_error& error) {
    return fail(syntax_error(error));
  }
}

std::string location(const toml::source_region& region) {
  return fmt::format("{}:{}:{}", region.path ? *region.path : "", region.begin.line, region.begin.column);
}

}  // namespace antipode::config
