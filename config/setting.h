#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"
#include "base/secret.h"
#include "config/toml.h"

namespace antipode::config {

// The first mistake ends the reading of a file. This carries it up to `load`, and never leaves the folder.
struct Invalid {
  Error error;
  bool unresolved = false;  // The only fault is a reference to an unset variable or a missing file.
};

// One value of a document, which must outlive it. An accessor throws a located Invalid if the value does not fit.
class Setting {
 public:
  explicit Setting(const toml::table& document) : node_(&document) {}

  [[nodiscard]] const toml::node& node() const { return *node_; }
  // The last part of its key. An item of a list has the list's.
  [[nodiscard]] std::string_view name() const { return key_ ? key_->str() : ""; }

  // With its references substituted. If one cannot be resolved, `text` throws and `resolve` returns the error.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] Result<std::string> resolve() const;
  // Its references are substituted again at each use.
  [[nodiscard]] Secret secret() const;
  // Absolute. A relative one starts at the file's folder.
  [[nodiscard]] std::filesystem::path path() const;
  [[nodiscard]] std::string one_of(std::initializer_list<std::string_view> words) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] bool is_false() const { return node_->value_exact<bool>() == false; }
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  // A lone value counts as a list of one.
  [[nodiscard]] std::vector<Setting> items() const;

  // For tables. Entries come in order of name; `title` is what errors call the table, such as "[flows.dr]".
  [[nodiscard]] std::vector<Setting> entries() const;
  [[nodiscard]] std::optional<Setting> find(std::string_view key) const;
  [[nodiscard]] Setting require(std::string_view key, std::string_view title, std::string_view example) const;
  // A key in `planned` belongs to a feature that is not built yet, so it may only be `false`.
  void check_keys(std::string_view title, std::initializer_list<std::string_view> known,
                  std::initializer_list<std::string_view> planned) const;

  [[noreturn]] void refuse(std::string what, std::string fix) const;
  [[noreturn]] void refuse_key(std::string what, std::string fix) const;
  [[noreturn]] void refuse_type(std::string_view wanted) const;
  [[noreturn]] void refuse_as_planned(std::string_view feature, std::string fix) const;

  // The value of `result`, whose error is blamed on this setting.
  template <class T>
  [[nodiscard]] T checked(Result<T> result) const {
    if (!result) refuse(std::move(result.error().what), std::move(result.error().fix));
    return std::move(*result);
  }

 private:
  Setting(const toml::key* key, const toml::node& node) : key_(key), node_(&node) {}
  [[nodiscard]] const toml::table& table() const;
  [[nodiscard]] std::filesystem::path folder() const;

  const toml::key* key_ = nullptr;
  const toml::node* node_;
};

}  // namespace antipode::config
