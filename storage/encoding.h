#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/ids.h"

// The encoding of storage's own files. A struct lists its fields once, in `static void describe(self, field)`.
namespace antipode::storage {

struct Encoder {
  std::string bytes;

  void operator()(const auto&... values) { (put(values), ...); }

 private:
  void put(std::integral auto value) { append_varint(bytes, static_cast<std::int64_t>(value)); }
  void put(const Uuid& id) { bytes.append(id.bytes.begin(), id.bytes.end()); }
  void put(std::string_view text) {
    put(text.size());
    bytes += text;
  }
  template <class T>
  void put(const std::shared_ptr<T>& value) {
    put(*value);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class Key, class Value, class Order>
  void put(const std::map<Key, Value, Order>& items) {
    put(items.size());
    for (const auto& [key, value] : items) (*this)(key, value);
  }
  template <class T>
    requires requires(const T& value, Encoder& field) { T::describe(value, field); }
  void put(const T& value) {
    T::describe(value, *this);
  }
};

struct Decoder {
  ByteReader in;

  void operator()(auto&... values) { (get(values), ...); }
  [[nodiscard]] bool finished() const { return in.ok() && in.rest().empty(); }

 private:
  template <std::integral T>
  void get(T& value) {
    value = static_cast<T>(in.varint());
  }
  void get(Uuid& id) {
    for (std::uint8_t& byte : id.bytes) byte = in.big_endian<std::uint8_t>();
  }
  void get(std::string_view& text) { text = in.bytes(in.varint()); }
  void get(std::string& text) { text = in.bytes(in.varint()); }
  template <class T>
  void get(std::shared_ptr<T>& value) {
    value = std::make_shared<T>();
    get(*value);
  }
  template <class T>
  void get(std::vector<T>& items) {
    for (std::int64_t count = in.varint(); count > 0 && in.ok(); --count) get(items.emplace_back());
  }
  template <class Key, class Value, class Order>
  void get(std::map<Key, Value, Order>& items) {
    for (std::int64_t count = in.varint(); count > 0 && in.ok(); --count) {
      Key key{};
      get(key);
      get(items[key]);
    }
  }
  template <class T>
    requires requires(T& value, Decoder& field) { T::describe(value, field); }
  void get(T& value) {
    T::describe(value, *this);
  }
};

[[nodiscard]] std::string encode(const auto& value) {
  Encoder encoder;
  encoder(value);
  return std::move(encoder.bytes);
}

[[nodiscard]] bool decode(std::string_view bytes, auto& value) {
  Decoder decoder{ByteReader(bytes)};
  decoder(value);
  return decoder.finished();
}

}  // namespace antipode::storage
