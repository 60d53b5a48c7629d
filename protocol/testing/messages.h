#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "protocol/error_code.h"
#include "protocol/message.h"
#include "protocol/testing/choices.h"

// Makes up and prints any message, through its field list.
namespace antipode::protocol {

// Sets the fields that `version` has.
struct Filler {
  std::int16_t version = 0;

  void operator()(std::string_view /*name*/, auto& value, Versions versions = {}) {
    if (versions.contains(version)) fill(value);
  }
  void operator()(std::string_view name, auto& value, FieldRule rule) {
    if (rule.tagged() && one_in(2)) return;
    (*this)(name, value, rule.versions);
    if constexpr (requires { value.has_value(); }) {
      if (!value && !rule.nullable.contains(version)) value.emplace();
    }
  }

  template <std::integral T>
  void fill(T& value) {
    value = static_cast<T>(pick_int64());
  }
  void fill(ErrorCode& code) { code = static_cast<ErrorCode>(pick(-1, 200)); }
  void fill(Uuid& id) { id.bytes.at(pick(0, 15)) = static_cast<std::uint8_t>(pick(0, 255)); }
  void fill(std::string& text) { text = pick_bytes(one_in(8) ? 300 : 4); }
  void fill(Slice& bytes) { bytes = Slice(pick_bytes(one_in(8) ? 3000 : 4)); }
  void fill(RecordSet& records) { records = {.head = pick_bytes(61), .body = Slice(pick_bytes(one_in(2) ? 3000 : 1))}; }
  template <class T>
  void fill(std::optional<T>& value) {
    if (!one_in(3)) fill(value.emplace());
  }
  template <class T>
  void fill(std::vector<T>& items) {
    items.resize(pick(0, 2));
    for (T& item : items) fill(item);
  }
  template <Described T>
  void fill(T& message) {
    T::describe(message, *this);
  }
};

// Shows every field, whatever its versions.
struct Printer {
  std::string text;

  void operator()(std::string_view name, const auto& value, const auto&... /*rule*/) {
    text.append(name) += '=';
    print(value);
    text += '\n';
  }

  void print(std::integral auto value) { text += std::to_string(value); }
  void print(ErrorCode code) { text += format_as(code); }
  void print(const Uuid& id) { text.append(id.bytes.begin(), id.bytes.end()); }
  void print(const std::string& value) { text += '"' + value + '"'; }
  void print(const Slice& bytes) { text += bytes.view(); }
  void print(const RecordSet& records) { text.append(records.head).append(records.body.view()); }
  template <class T>
  void print(const std::optional<T>& value) {
    value ? print(*value) : void(text += "null");
  }
  template <class T>
  void print(const std::vector<T>& items) {
    text += '[';
    for (const T& item : items) (*this)("item", item);
    text += ']';
  }
  template <Described T>
  void print(const T& message) {
    T::describe(message, *this);
  }
};

template <Described T>
T pick_message(std::int16_t version) {
  T message;
  Filler{.version = version}.fill(message);
  return message;
}

template <Described T>
std::string printed(const T& message) {
  Printer printer;
  printer.print(message);
  return std::move(printer.text);
}

}  // namespace antipode::protocol
