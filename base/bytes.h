#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace antipode {

// Immutable bytes that keep their buffer alive. Copying one copies no bytes.
class Slice {
 public:
  Slice() = default;
  Slice(std::shared_ptr<const void> owner, std::string_view bytes) : owner_(std::move(owner)), bytes_(bytes) {}
  explicit Slice(std::string bytes) {
    auto owner = std::make_shared<const std::string>(std::move(bytes));
    bytes_ = *owner;
    owner_ = std::move(owner);
  }

  [[nodiscard]] std::string_view view() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  // `part` must lie within the same buffer.
  [[nodiscard]] Slice share(std::string_view part) const { return {owner_, part}; }
  bool operator==(const Slice& other) const { return bytes_ == other.bytes_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
};

template <std::integral T>
[[nodiscard]] T load_big_endian(const char* from) {
  static_assert(std::endian::native == std::endian::little);
  T value{};
  std::memcpy(&value, from, sizeof value);
  return std::byteswap(value);
}

template <std::integral T>
void store_big_endian(char* to, T value) {
  value = std::byteswap(value);
  std::memcpy(to, &value, sizeof value);
}

template <std::integral T>
void append_big_endian(std::string& out, T value) {
  out.append(sizeof value, '\0');
  store_big_endian(&out[out.size() - sizeof value], value);
}

inline void append_unsigned_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7U) out.push_back(static_cast<char>(value | 0x80U));
  out.push_back(static_cast<char>(value));
}

[[nodiscard]] constexpr std::uint64_t zigzag(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1U) ^ (value < 0 ? ~std::uint64_t{0} : 0);
}

inline void append_varint(std::string& out, std::int64_t value) { append_unsigned_varint(out, zigzag(value)); }

// Reads untrusted bytes. After a read past the end or a malformed varint, `ok` is false and all reads give zero.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }
  void reject() {
    ok_ = false;
    rest_ = {};
  }

  std::string_view bytes(std::size_t count) {
    if (count > rest_.size()) {
      reject();
      return {};
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <std::integral T>
  T big_endian() {
    const std::string_view taken = bytes(sizeof(T));
    return taken.empty() ? T{} : load_big_endian<T>(&taken.front());
  }

  std::uint64_t unsigned_varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
      const auto byte = static_cast<std::uint8_t>(rest_.front());
      rest_.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7FU} << shift;
      if (byte < 0x80) return value;
    }
    reject();
    return 0;
  }

  std::int64_t varint() {
    const std::uint64_t folded = unsigned_varint();
    return static_cast<std::int64_t>((folded >> 1U) ^ (0 - (folded & 1U)));
  }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace antipode
