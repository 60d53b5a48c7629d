#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/ids.h"

// How the journal's keys and values become bytes. Numbers are varints; strings, lists and maps have their size first;
// a struct is its fields in the order of its `describe`.
namespace antipode::offsets {

inline constexpr char format_version = 1;

// One journal record. Without a value, it deletes its key.
struct Entry {
  std::string key;
  std::optional<std::string> value;
};
using Entries = std::vector<Entry>;

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T, class Fields>
void describe(T& value, Fields& fields) {
  using Plain = std::remove_const_t<T>;
  if constexpr (is_a<Plain, Offset>) {
    fields(value.value);
  } else if constexpr (is_a<Plain, std::pair>) {
    fields(value.first, value.second);
  } else if constexpr (std::same_as<Plain, PartitionId> || std::same_as<Plain, TopicPartition>) {
    fields(value.topic, value.partition);
  } else if constexpr (std::same_as<Plain, Producer>) {
    fields(value.id, value.epoch);
  } else {
    Plain::describe(value, fields);
  }
}

struct Encoder {
  std::string out;

  void operator()(const auto&... values) { (put(values), ...); }

  template <class T>
  void put(const T& value) {
    if constexpr (std::integral<T> || std::is_enum_v<T>) {
      append_varint(out, static_cast<std::int64_t>(value));
    } else if constexpr (std::same_as<T, Uuid>) {
      out.append(value.bytes.begin(), value.bytes.end());
    } else if constexpr (std::same_as<T, std::string>) {
      append_unsigned_varint(out, value.size());
      out += value;
    } else if constexpr (is_a<T, std::vector> || is_a<T, std::map>) {
      append_unsigned_varint(out, value.size());
      for (const auto& element : value) put(element);
    } else {
      describe(value, *this);
    }
  }
};

struct Decoder {
  ByteReader in;

  void operator()(auto&... values) { (get(values), ...); }

  template <class T>
  void get(T& value) {
    if constexpr (std::integral<T> || std::is_enum_v<T>) {
      value = static_cast<T>(in.varint());
    } else if constexpr (std::same_as<T, Uuid>) {
      for (std::uint8_t& byte : value.bytes) byte = in.big_endian<std::uint8_t>();
    } else if constexpr (std::same_as<T, std::string>) {
      value = in.bytes(in.unsigned_varint());
    } else if constexpr (is_a<T, std::vector>) {
      for (auto left = in.unsigned_varint(); left > 0 && in.ok(); --left) get(value.emplace_back());
    } else if constexpr (is_a<T, std::map>) {
      for (auto left = in.unsigned_varint(); left > 0 && in.ok(); --left) {
        typename T::key_type key{};
        get(key);
        get(value[key]);
      }
    } else {
      describe(value, *this);
    }
  }
};

}  // namespace detail

// A key starts with its kind, and a value with the format's version.
template <class T>
[[nodiscard]] std::string encode(char first, const T& value) {
  detail::Encoder encoder{std::string(1, first)};
  encoder(value);
  return std::move(encoder.out);
}

// Nothing unless `bytes` are `first` and exactly one T.
template <class T>
[[nodiscard]] std::optional<T> decode(char first, std::string_view bytes) {
  if (!bytes.starts_with(first)) return std::nullopt;
  detail::Decoder decoder{ByteReader(bytes.substr(1))};
  T value{};
  decoder(value);
  if (!decoder.in.ok() || !decoder.in.rest().empty()) return std::nullopt;
  return value;
}

// The journal's records of one kind.
template <char Kind, class K, class V>
struct Table : std::map<K, V> {
  static constexpr char kind = Kind;

  [[nodiscard]] static Entry put(const K& key, const V& value) {
    return {encode(kind, key), encode(format_version, value)};
  }
  [[nodiscard]] static Entry remove(const K& key) { return {encode(kind, key), std::nullopt}; }

  [[nodiscard]] const V* get(const K& key) const {
    const auto found = this->find(key);
    return found == this->end() ? nullptr : &found->second;
  }
  // Where keys are pairs that end in a number: the records whose key starts with `first`.
  [[nodiscard]] auto under(const auto& first) const {
    using Limits = std::numeric_limits<typename K::second_type>;
    return std::ranges::subrange(this->lower_bound({first, Limits::min()}), this->upper_bound({first, Limits::max()}));
  }
};

}  // namespace antipode::offsets
