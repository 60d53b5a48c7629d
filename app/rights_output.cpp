#include "app/rights_output.h"

#include <fmt/format.h>

#include "base/printable.h"

namespace antipode::app {

Json rights_json(const std::optional<mirror::RightsReport>& rights) {
  if (!rights) return nullptr;
  const auto& others = rights->other_writers;
  return {{"source_acls", rights->source_acls},
          {"target_acls", rights->target_acls},
          {"others_can_write", others.possible ? Json(*others.possible) : Json()},
          {"other_writers", others.principals},
          {"other_writers_reason", others.reason}};
}

std::string rights_text(const Json& flow) {
  const Json rights = flow.value("rights", Json());
  if (rights.is_null()) return {};
  const auto text_of = [](const Json& value) { return printable(value.get<std::string>()); };
  std::string text;
  for (const std::string side : {"source", "target"}) {
    const Json& lines = rights[side + "_acls"];
    if (!lines.empty()) text += fmt::format("\n  The least ACLs on {}:\n", text_of(flow[side]));
    for (const Json& line : lines) text += fmt::format("    {}\n", text_of(line));
  }
  const Json& others = rights["others_can_write"];
  const std::string_view known = others == true ? "yes" : "no";
  return text + fmt::format("\n  Can others write to the mirrors: {}; {}\n", others.is_null() ? "unknown" : known,
                            text_of(rights["other_writers_reason"]));
}

}  // namespace antipode::app
