#include "config/substitute.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdlib>
#include <utility>

#include "config/text.h"

namespace antipode::config {
namespace {

constexpr std::size_t max_substituted_kib = 64;

Result<std::string> from_variable(const std::string& name) {
  if (const char* value = std::getenv(name.c_str())) return value;
  return fail(fmt::format("the environment variable {} is not set", name), "set it, or write the value in the file");
}

Result<std::string> from_file(const std::filesystem::path& file) {
  return read_text(file, max_substituted_kib).transform([](std::string text) {
    if (text.ends_with('\n')) text.pop_back();
    if (text.ends_with('\r')) text.pop_back();
    return text;
  });
}

}  // namespace

Result<std::string> substitute(std::string_view text, const std::filesystem::path& folder) {
  static const RE2 reference{R"(\$\{(env|file):([^{}]+)\})"};
  std::string result;
  for (auto start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    result += text.substr(0, start);
    text.remove_prefix(start);
    std::string kind;
    std::string name;
    if (!RE2::Consume(&text, reference, &kind, &name)) {
      return fail("'${' does not start a valid reference", "write ${env:NAME} or ${file:PATH}");
    }
    auto value = kind == "env" ? from_variable(name) : from_file(folder / name);
    if (!value) {
      value.error().outcome = Outcome::retryable;
      return value;
    }
    result += *value;
    if (result.size() > max_substituted_kib * 1024) {
      return fail(fmt::format("substitution makes this string larger than the limit of {} KiB", max_substituted_kib),
                  "check what its references hold");
    }
  }
  return std::move(result.append(text));
}

}  // namespace antipode::config
