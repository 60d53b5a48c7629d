#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "app/results.h"

// Pieces of the text that commands print. Names from clusters come out as text, whatever is in them.
namespace antipode::app {

using Row = std::vector<std::string>;

[[nodiscard]] std::string show(const Json& value);
[[nodiscard]] std::string counted(const Json& count, std::string_view noun);
// An item's topic and partition.
[[nodiscard]] std::string place(const Json& item);
// Nothing if `items` is empty.
[[nodiscard]] std::string table(Row heading, const Json& items, const std::function<Row(const Json&)>& to_row);
[[nodiscard]] std::string notice_text(const std::string& where, const Json& notice);
// An item's "problems" and "warnings".
[[nodiscard]] std::string problems_text(const Json& flow);

}  // namespace antipode::app
