#include "config/setting.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "config/substitute.h"
#include "config/text.h"

namespace antipode::config {
namespace {

std::string_view type_of(const toml::node& node) {
  if (node.is_table()) return "a table";
  if (node.is_array()) return "a list";
  if (node.is_string()) return "a quoted string";
  if (node.is_integer()) return "a whole number";
  if (node.is_floating_point()) return "a decimal number";
  if (node.is_boolean()) return "a boolean";
  return "a date or time";
}

}  // namespace

std::filesystem::path Setting::folder() const { return std::filesystem::absolute(*node_->source().path).parent_path(); }

std::string Setting::text() const {
  auto text = resolve();
  if (!text) throw Invalid{.error = std::move(text.error()), .unresolved = true};
  return std::move(*text);
}

Secret Setting::secret() const {
  std::ignore = text();
  return Secret{[written = node_->as_string()->get(), folder = folder()] { return substitute(written, folder); }};
}

std::filesystem::path Setting::path() const {
  const std::string path = text();
  if (path.empty()) refuse(fmt::format("'{}' is empty", name()), "give a path, or remove the key");
  if (path.starts_with('~'))
    refuse(fmt::format("'~' is not expanded in '{}'", name()), "write ${env:HOME} in its place");
  // Errors show paths, so a key that was given in place of its path must not become one.
  if (path.contains('\n') || path.contains("-----BEGIN")) {
    refuse(fmt::format("'{}' takes the path of a file, not its content", name()), "give the path, without ${file:}");
  }
  return (folder() / path).lexically_normal();
}

Result<std::string> Setting::resolve() const {
  const auto* written = node_->as_string();
  if (!written) refuse_type("a quoted string");
  auto text = substitute(written->get(), folder());
  if (text) return text;
  text.error().where = location(node_->source());
  if (text.error().outcome == Outcome::refused) throw Invalid{text.error()};
  text.error().outcome = Outcome::refused;  // The file is read once, so whoever meets this error cannot retry.
  return text;
}

std::string Setting::one_of(std::initializer_list<std::string_view> words) const {
  std::string word = text();
  if (!std::ranges::contains(words, word)) {
    refuse(fmt::format("'{}' cannot be {:?}", name(), word), fmt::format("write {:?}", fmt::join(words, " or ")));
  }
  return word;
}

bool Setting::boolean() const {
  if (!node_->is_boolean()) refuse_type("true or false");
  return node_->as_boolean()->get();
}

std::int64_t Setting::integer(std::int64_t least, std::int64_t most) const {
  if (!node_->is_integer()) refuse_type("a whole number");
  const std::int64_t value = node_->as_integer()->get();
  if (value < least || value > most) {
    refuse(fmt::format("'{}' cannot be {}", name(), value), fmt::format("use a number from {} to {}", least, most));
  }
  return value;
}

std::vector<Setting> Setting::items() const {
  if (!node_->is_array()) return {*this};
  std::vector<Setting> items;
  for (const toml::node& item : *node_->as_array()) items.push_back({key_, item});
  return items;
}

const toml::table& Setting::table() const {
  if (node_->is_array_of_tables()) {
    refuse(fmt::format("'{}' is a list of tables", name()), "use single brackets and a name, such as [flows.dr]");
  }
  if (!node_->is_table()) refuse_type("a table");
  return *node_->as_table();
}

std::vector<Setting> Setting::entries() const {
  std::vector<Setting> entries;
  for (const auto& [key, value] : table()) entries.push_back({&key, value});
  return entries;
}

std::optional<Setting> Setting::find(std::string_view key) const {
  const auto found = table().find(key);
  if (found == table().end()) return std::nullopt;
  return Setting{&found->first, found->second};
}

Setting Setting::require(std::string_view key, std::string_view title, std::string_view example) const {
  const auto found = find(key);
  if (!found) refuse_key(fmt::format("{} has no '{}'", title, key), fmt::format("add {}", example));
  return *found;
}

void Setting::check_keys(std::string_view title, std::initializer_list<std::string_view> known,
                         std::initializer_list<std::string_view> planned) const {
  std::vector<std::string_view> all{known};
  all.append_range(planned);
  for (const Setting& entry : entries()) {
    const std::string_view key = entry.name();
    if (!std::ranges::contains(all, key)) {
      entry.refuse_key(
          fmt::format("unknown key '{}' in {}", key, title),
          key == "data_dir" ? "move it above the first [table]" : fmt::format("did you mean '{}'?", nearest(key, all)));
    }
    if (std::ranges::contains(planned, key) && !entry.is_false()) {
      entry.refuse_as_planned(fmt::format("'{}'", key), "remove it");
    }
  }
}

void Setting::refuse(std::string what, std::string fix) const {
  throw Invalid{{.what = std::move(what), .fix = std::move(fix), .where = location(node_->source())}};
}

void Setting::refuse_key(std::string what, std::string fix) const {
  const auto& source = key_ ? key_->source() : node_->source();
  throw Invalid{{.what = std::move(what), .fix = std::move(fix), .where = location(source)}};
}

void Setting::refuse_type(std::string_view wanted) const {
  refuse(fmt::format("'{}' cannot be {}", name(), type_of(*node_)), fmt::format("write {}", wanted));
}

void Setting::refuse_as_planned(std::string_view feature, std::string fix) const {
  refuse_key(fmt::format("this version does not support {} yet", feature), std::move(fix));
}

}  // namespace antipode::config
