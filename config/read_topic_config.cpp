#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "config/read.h"
#include "config/text.h"
#include "config/topic_keys.h"

namespace antipode::config {
namespace {

using Overrides = std::map<std::string, std::string>;

constexpr std::size_t max_overrides = 1000;

struct Fixed {
  std::string_view key;
  std::string_view value;
  std::string_view otherwise;
};
constexpr std::array fixed_settings{
    Fixed{.key = "message.timestamp.type", .value = "CreateTime", .otherwise = "records would lose their timestamps"},
    Fixed{.key = "unclean.leader.election.enable", .value = "false", .otherwise = "copied records could be lost"},
};

// As Kafka spells it.
std::string read_scalar(const Setting& setting) {
  const toml::node& node = setting.node();
  if (node.is_string()) return std::string{trim(setting.text())};
  if (const auto* flag = node.as_boolean()) return fmt::to_string(flag->get());
  if (const auto* whole = node.as_integer()) return fmt::to_string(whole->get());
  if (const auto* real = node.as_floating_point(); real && std::isfinite(real->get()))
    return fmt::to_string(real->get());
  setting.refuse_type("a string, a finite number, a boolean or a list of those");
}

std::string read_value(const Setting& setting) {
  std::vector<std::string> parts;
  for (const Setting& item : setting.items()) parts.push_back(read_scalar(item));
  return fmt::to_string(fmt::join(parts, ","));
}

void check_override(const Setting& setting, const std::string& key, const std::string& value,
                    const std::vector<NameRule>& excluded) {
  const auto fixed = std::ranges::find(fixed_settings, key, &Fixed::key);
  if (fixed != fixed_settings.end() && value != fixed->value) {
    setting.refuse(fmt::format("a mirror's {} must be {}, or {}", key, fixed->value, fixed->otherwise),
                   "remove the key");
  }
  const auto rule = std::ranges::find_if(excluded, [&](const NameRule& each) { return each.matches(key); });
  if (rule != excluded.end()) {
    setting.refuse_key(
        fmt::format("'topic_config' sets {}, which {:?} in 'exclude_topic_config' leaves alone", key, rule->text()),
        "remove it from one of the two");
  }
}

// TOML reads an unquoted retention.ms as a table within a table.
void flatten(std::string_view title, const Setting& table, const std::string& prefix, const CheckProperty& check,
             Overrides& found) {
  for (const Setting& entry : table.entries()) {
    const std::string key = prefix + std::string{entry.name()};
    if (!is_legal_topic_name(key)) {
      entry.refuse_key(
          fmt::format("{:?} is not the name of a {} setting", key, title == "topic_config" ? "topic" : title),
          "use Kafka's name, with dots between its words");
    }
    if (entry.node().is_table()) {
      flatten(title, entry, key + '.', check, found);
      continue;
    }
    if (found.size() == max_overrides) {
      entry.refuse_key(fmt::format("'{}' has more than the limit of {} keys", title, max_overrides),
                       "keep only the settings that you need to change");
    }
    const std::string value = read_value(entry);
    check(entry, key, value);
    if (!found.emplace(key, value).second) {
      entry.refuse_key(fmt::format("'{}' sets {} twice", title, key), "remove one of the two");
    }
  }
}

}  // namespace

Overrides read_properties(const Setting& table, const CheckProperty& check) {
  Overrides found;
  flatten(table.name(), table, "", check, found);
  return found;
}

Overrides read_topic_config(const Setting& table, const std::vector<NameRule>& excluded) {
  return read_properties(table, [&](const auto&... entry) { check_override(entry..., excluded); });
}

Overrides read_topic_defaults(const Setting& table) {
  return read_properties(table, [](const Setting& setting, const std::string& key, const std::string& value) {
    if (const auto checked = check_topic_setting(key, value); !checked)
      setting.refuse_key(checked.error().what, checked.error().fix);
  });
}

}  // namespace antipode::config
