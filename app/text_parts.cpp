#include "app/text_parts.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/printable.h"

namespace antipode::app {

std::string show(const Json& value) {
  if (value.is_null()) return "unknown";
  if (value.is_number_float()) return fmt::format("{:.1f}", value.get<double>());
  return value.is_string() ? printable(value.get<std::string>()) : dump(value);
}

std::string counted(const Json& count, std::string_view noun) {
  return fmt::format("{} {}{}", show(count), noun, count == 1 ? "" : "s");
}

std::string place(const Json& item) { return fmt::format("{}[{}]", show(item["topic"]), show(item["partition"])); }

std::string table(Row heading, const Json& items, const std::function<Row(const Json&)>& to_row) {
  if (items.empty()) return {};
  std::vector<Row> rows{std::move(heading)};
  for (const Json& item : items) rows.push_back(to_row(item));
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = "\n";
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("  {:{}}", row[i], widths[i]);
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string notice_text(const std::string& where, const Json& notice) {
  return fmt::format("  {}{}: {}\n    fix: {}\n", where, show(notice["cause"]), show(notice["message"]),
                     show(notice["fix"]));
}

std::string problems_text(const Json& flow) {
  std::string text;
  for (const Json& problem : flow["problems"]) text += notice_text("", problem);
  for (const Json& warning : flow["warnings"]) text += fmt::format("  warning: {}\n", show(warning));
  return text;
}

}  // namespace antipode::app
