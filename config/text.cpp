#include "config/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <ranges>
#include <system_error>
#include <utility>
#include <vector>

namespace antipode::config {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  auto row = std::views::iota(0UZ, to.size() + 1) | std::ranges::to<std::vector>();
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

Result<std::string> read_bytes(const std::filesystem::path& file, std::size_t max_kib) {
  const std::size_t max_bytes = max_kib * 1024;
  std::string text(max_bytes + 1, '\0');
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream{std::fopen(file.c_str(), "rb"), &std::fclose};
  if (stream) text.resize(std::fread(text.data(), 1, text.size(), stream.get()));
  if (!stream || std::ferror(stream.get()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    return fail(fmt::format("cannot read {}: {}", file.string(), cause), "give the path of a readable file");
  }
  if (text.size() > max_bytes) {
    return fail(fmt::format("{} is larger than the limit of {} KiB", file.string(), max_kib),
                "check that this is the right file");
  }
  return text;
}

Result<std::string> read_text(const std::filesystem::path& file, std::size_t max_kib) {
  const auto bytes = read_bytes(file, max_kib);
  if (!bytes) return fail(bytes.error());
  const std::string& text = *bytes;
  if (text.contains('\0')) {
    return fail(fmt::format("{} is UTF-16 or binary, not UTF-8 text", file.string()), "save it as UTF-8");
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
  constexpr std::size_t compared = 64;  // The distance costs the product of the two lengths.
  return std::ranges::min(candidates, {}, [&](std::string_view candidate) {
    return edit_distance(word.substr(0, compared), candidate.substr(0, compared));
  });
}

}  // namespace antipode::config
