#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"

// The headers of one record, as Record::headers holds them: their count, and then each name and value.
namespace antipode::protocol {

struct Header {
  std::string_view name;
  std::optional<std::string_view> value;
};

inline void append_header(std::string& out, const Header& header) {
  append_varint(out, std::ssize(header.name));
  out += header.name;
  append_varint(out, header.value ? std::ssize(*header.value) : -1);
  out += header.value.value_or("");
}

// False if they are malformed.
[[nodiscard]] bool for_each_header(std::string_view headers, auto visit) {
  if (headers.empty()) return true;
  ByteReader in(headers);
  for (std::int64_t left = in.varint(); left > 0; --left) {
    Header header{.name = in.bytes(static_cast<std::size_t>(in.varint()))};
    if (const std::int64_t size = in.varint(); size >= 0) header.value = in.bytes(static_cast<std::size_t>(size));
    if (!in.ok()) return false;
    visit(header);
  }
  return in.ok() && in.rest().empty();
}

}  // namespace antipode::protocol
