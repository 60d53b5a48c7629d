#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.h"
#include "base/ids.h"
#include "protocol/error_code.h"
#include "protocol/wire.h"

// The definitions behind wire.h. Only the files that instantiate them include this.
namespace antipode::protocol {

// Writes one frame.
class Encoder {
 public:
  Encoder(const Api& api, std::int16_t version);

  void write_request_header(std::int32_t correlation_id);
  void write_response_header(std::int32_t correlation_id);
  Frame finish() &&;

  template <Described T>
  void write(const T& message) {
    T::describe(message, *this);
    if (!flexible_) return;
    TagWriter tags{.parent = *this};
    T::describe(message, tags);
    append_unsigned_varint(bytes_, tags.count);
    bytes_ += tags.bytes;
  }

  template <class T>
  void operator()(std::string_view /*name*/, const T& value, Versions versions = {}) {
    if (versions.contains(version_)) write(value);
  }

  template <class T>
  void operator()(std::string_view name, const T& value, FieldRule rule) {
    if (rule.tagged()) return;
    if constexpr (requires { value.has_value(); }) {
      if (!value && !rule.nullable.contains(version_)) return (*this)(name, typename T::value_type{}, rule.versions);
    }
    (*this)(name, value, rule.versions);
  }

 private:
  struct TagWriter {
    const Encoder& parent;
    std::size_t count = 0;
    std::string bytes;

    void operator()(std::string_view /*name*/, const auto& /*value*/, Versions /*versions*/ = {}) {}

    template <class T>
    void operator()(std::string_view /*name*/, const T& value, FieldRule rule) {
      if (!rule.tagged() || !rule.versions.contains(parent.version_)) return;
      if constexpr (std::is_same_v<T, std::int64_t>) {
        if (value == rule.absent) return;
      } else {
        if (value == T{}) return;
      }
      Encoder field(parent.api_, parent.version_);
      field.write(value);
      append_unsigned_varint(bytes, rule.tag);
      append_unsigned_varint(bytes, field.bytes_.size());
      bytes += field.bytes_;
      ++count;
    }
  };

  struct SharedPiece {
    std::size_t position = 0;  // Within `bytes_`.
    Slice bytes;
  };

  void write(std::integral auto value) { append_big_endian(bytes_, value); }
  void write(bool value) { bytes_.push_back(value ? '\1' : '\0'); }
  void write(ErrorCode code) { write(std::to_underlying(code)); }
  void write(const Uuid& id);
  void write(const std::string& text);
  void write(const std::optional<std::string>& text);
  void write(const Slice& bytes);
  void write(const RecordSet& records);

  template <class T>
  void write(const std::vector<T>& items) {
    write_length<std::int32_t>(std::ssize(items));
    for (const T& item : items) write(item);
  }

  template <class T>
  void write(const std::optional<std::vector<T>>& items) {
    items ? write(*items) : write_length<std::int32_t>(-1);
  }

  // `Classic` is the length's type in versions that are not flexible; -1 means null.
  template <class Classic>
  void write_length(std::int64_t length) {
    if (flexible_) return append_unsigned_varint(bytes_, length + 1);
    ensure(std::in_range<Classic>(length), "a field fits its length prefix");
    write(static_cast<Classic>(length));
  }

  Api api_;
  std::int16_t version_;
  bool flexible_;
  std::string bytes_;
  std::vector<SharedPiece> shared_;
  std::size_t spliced_ = 0;
};

// Reads one untrusted frame, which must outlive it.
class Decoder {
 public:
  Decoder(const Api& api, std::int16_t version, const Slice& frame, LaterPieces later);

  template <Described T>
  Result<T> read_request() {
    skip_request_header();
    // Kafka ignores bytes after the last field, and librdkafka sends some when it asks for all topics.
    return read_body<T>("request");
  }

  template <Described T>
  Result<T> read_response() {
    skip_response_header();
    Result<T> response = read_body<T>("response");
    if (response && !in_.rest().empty()) return fail(malformed("response"));
    return response;
  }

  template <class T>
  void operator()(std::string_view name, T& value, Versions versions = {}) {
    if (!in_.ok() || !versions.contains(version_)) return;
    read(value);
    if (!in_.ok()) blame(name);
  }

  template <class T>
  void operator()(std::string_view name, T& value, FieldRule rule) {
    if (!rule.tagged()) (*this)(name, value, rule.versions);
  }

 private:
  struct TagReader {
    Decoder& parent;
    std::uint64_t tag = 0;

    void operator()(std::string_view /*name*/, auto& /*value*/, Versions /*versions*/ = {}) {}
    void operator()(std::string_view name, auto& value, FieldRule rule) {
      if (std::cmp_equal(rule.tag, tag)) parent(name, value, rule.versions);
    }
  };

  template <class T>
  Result<T> read_body(std::string_view kind) {
    T message;
    if (in_.ok()) read(message);
    if (!in_.ok() || !later_.empty()) return fail(malformed(kind));
    return message;
  }

  template <Described T>
  void read(T& message) {
    T::describe(message, *this);
    read_tags([&](TagReader& tag) { T::describe(message, tag); });
  }

  // Confines `read_field` to each tagged field's bytes in turn, so that an unknown one is skipped.
  void read_tags(auto read_field) {
    if (!flexible_ || !in_.ok()) return;
    for (std::uint64_t left = in_.unsigned_varint(); left > 0; --left) {
      TagReader tag{.parent = *this, .tag = in_.unsigned_varint()};
      const std::string_view bytes = in_.bytes(in_.unsigned_varint());
      if (!in_.ok()) break;
      const ByteReader after = std::exchange(in_, ByteReader(bytes));
      read_field(tag);
      if (!in_.ok()) return;
      in_ = after;
    }
    if (!in_.ok()) blame("tagged_fields");
  }

  template <std::integral T>
  void read(T& value) {
    value = in_.big_endian<T>();
  }
  void read(bool& value) { value = in_.big_endian<std::int8_t>() != 0; }
  void read(ErrorCode& code) { code = ErrorCode{in_.big_endian<std::int16_t>()}; }
  void read(Uuid& id);
  void read(std::string& text);
  void read(std::optional<std::string>& text);
  void read(Slice& bytes);
  void read(RecordSet& records);

  template <class T>
  void read(std::optional<std::vector<T>>& items) {
    items.reset();
    const std::optional<std::size_t> count = read_length<std::int32_t>();
    if (!count) return;
    // The count is only a claim, so the vector grows with what has really been read.
    std::vector<T>& read_so_far = items.emplace();
    while (in_.ok() && read_so_far.size() < *count) read(read_so_far.emplace_back());
  }

  template <class T>
  void read(std::vector<T>& items) {
    read_not_null(items);
  }

  template <class T>
  void read_not_null(T& value) {
    std::optional<T> nullable;
    read(nullable);
    if (!nullable) return in_.reject();
    value = std::move(*nullable);
  }

  // Gives nothing for null. Every element takes at least a byte, so no length can exceed the rest of the frame.
  template <class Classic>
  std::optional<std::size_t> read_length() {
    const std::int64_t length =
        flexible_ ? static_cast<std::int64_t>(in_.unsigned_varint() - 1) : in_.big_endian<Classic>();
    if (length < -1 || std::cmp_greater(length, in_.rest().size() + later_size_)) in_.reject();
    if (!in_.ok() || length == -1) return std::nullopt;
    return length;
  }

  void skip_request_header();
  void skip_response_header();
  // Called from the innermost field outwards.
  void blame(std::string_view field);
  [[nodiscard]] Error malformed(std::string_view kind) const;

  Api api_;
  std::int16_t version_;
  bool flexible_;
  const Slice& frame_;
  LaterPieces later_;
  std::size_t later_size_ = 0;
  ByteReader in_;
  std::string bad_field_;
};

// The version of the request in `frame`, if that is one of `api`'s.
Result<std::int16_t> request_version(const Api& api, const Slice& frame);

template <class Request>
Frame encode_request(const Request& request, std::int16_t version, std::int32_t correlation_id) {
  Encoder encoder(Request::api, version);
  encoder.write_request_header(correlation_id);
  encoder.write(request);
  return std::move(encoder).finish();
}

template <class Request>
Frame encode_response(const typename Request::Response& response, std::int16_t version, std::int32_t correlation_id) {
  Encoder encoder(Request::api, version);
  encoder.write_response_header(correlation_id);
  encoder.write(response);
  return std::move(encoder).finish();
}

template <class Request>
Result<Request> decode_request(const Slice& frame, LaterPieces later) {
  const Result<std::int16_t> version = request_version(Request::api, frame);
  if (!version) return fail(version.error());
  return Decoder(Request::api, *version, frame, later).read_request<Request>();
}

template <class Request>
Result<typename Request::Response> decode_response(const Slice& frame, std::int16_t version, LaterPieces later) {
  return Decoder(Request::api, version, frame, later).read_response<typename Request::Response>();
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define ANTIPODE_INSTANTIATE_CODEC(Request)                                                      \
  template Frame encode_request<Request>(const Request&, std::int16_t, std::int32_t);            \
  template Frame encode_response<Request>(const Request::Response&, std::int16_t, std::int32_t); \
  template Result<Request> decode_request<Request>(const Slice&, LaterPieces);                   \
  template Result<Request::Response> decode_response<Request>(const Slice&, std::int16_t, LaterPieces)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace antipode::protocol
