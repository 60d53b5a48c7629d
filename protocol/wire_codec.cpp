#include "protocol/wire_codec.h"

#include <fmt/format.h>

#include <algorithm>

namespace antipode::protocol {
namespace {

constexpr std::string_view client_id = "antipode";
constexpr std::size_t length_prefix_size = 4;
// Below this, copying costs less than another piece in the gather write.
constexpr std::size_t min_shared_size = 1024;

// A client must be able to read an ApiVersions response before it knows the broker's versions.
bool has_classic_response_header(const Api& api) { return api.key == 18; }

RequestHeader read_request_header(ByteReader& in) {
  return {.api_key = in.big_endian<std::int16_t>(),
          .version = in.big_endian<std::int16_t>(),
          .correlation_id = in.big_endian<std::int32_t>()};
}

}  // namespace

Encoder::Encoder(const Api& api, std::int16_t version)
    : api_(api), version_(version), flexible_(api.flexible.contains(version)) {
  ensure(api.versions.contains(version), "a message is encoded in a version that we speak");
}

void Encoder::write_request_header(std::int32_t correlation_id) {
  bytes_.resize(length_prefix_size);
  write(api_.key);
  write(version_);
  write(correlation_id);
  write(static_cast<std::int16_t>(client_id.size()));  // Never compact.
  bytes_ += client_id;
  if (flexible_) append_unsigned_varint(bytes_, 0);
}

void Encoder::write_response_header(std::int32_t correlation_id) {
  bytes_.resize(length_prefix_size);
  write(correlation_id);
  if (flexible_ && !has_classic_response_header(api_)) append_unsigned_varint(bytes_, 0);
}

Frame Encoder::finish() && {
  std::size_t length = bytes_.size() - length_prefix_size + spliced_;
  for (const SharedPiece& piece : shared_) length += piece.bytes.size();
  ensure(std::in_range<std::int32_t>(length), "a frame fits its length prefix");
  store_big_endian(bytes_.data(), static_cast<std::int32_t>(length));

  const Slice own(std::move(bytes_));
  Frame frame;
  frame.reserve((2 * shared_.size()) + 1);
  std::size_t position = 0;
  for (SharedPiece& piece : shared_) {
    if (piece.position > position) frame.push_back(own.share(own.view().substr(position, piece.position - position)));
    frame.push_back(std::move(piece.bytes));
    position = piece.position;
  }
  if (position < own.size()) frame.push_back(own.share(own.view().substr(position)));
  return frame;
}

void Encoder::write(const Uuid& id) { bytes_.append(id.bytes.begin(), id.bytes.end()); }

void Encoder::write(const std::string& text) {
  write_length<std::int16_t>(std::ssize(text));
  bytes_ += text;
}

void Encoder::write(const std::optional<std::string>& text) { text ? write(*text) : write_length<std::int16_t>(-1); }

void Encoder::write(const Slice& bytes) { write(RecordSet{.body = bytes}); }

void Encoder::write(const RecordSet& records) {
  write_length<std::int32_t>(std::ssize(records.head) + std::ssize(records.body) +
                             static_cast<std::int64_t>(records.spliced));
  bytes_ += records.head;
  if (records.body.size() < min_shared_size) {
    bytes_ += records.body.view();
  } else {
    shared_.push_back({.position = bytes_.size(), .bytes = records.body});
  }
  if (records.spliced > 0) shared_.push_back({.position = bytes_.size()});
  spliced_ += records.spliced;
}

Decoder::Decoder(const Api& api, std::int16_t version, const Slice& frame, LaterPieces later)
    : api_(api),
      version_(version),
      flexible_(api.flexible.contains(version)),
      frame_(frame),
      later_(later),
      in_(frame.view()) {
  ensure(api.versions.contains(version), "a message is decoded in a version that we speak");
  for (const Slice& piece : later) later_size_ += piece.size();
}

void Decoder::skip_request_header() {
  read_request_header(in_);
  const auto client_id_size = in_.big_endian<std::int16_t>();
  if (client_id_size != -1) in_.bytes(static_cast<std::size_t>(client_id_size));
  read_tags([](TagReader& /*tag*/) {});
  if (!in_.ok()) blame("header");
}

void Decoder::skip_response_header() {
  in_.big_endian<std::int32_t>();
  if (!has_classic_response_header(api_)) read_tags([](TagReader& /*tag*/) {});
  if (!in_.ok()) blame("header");
}

void Decoder::read(Uuid& id) { std::ranges::copy(in_.bytes(id.bytes.size()), id.bytes.begin()); }

void Decoder::read(std::string& text) { read_not_null(text); }

void Decoder::read(std::optional<std::string>& text) {
  text = read_length<std::int16_t>().transform([&](std::size_t size) { return std::string(in_.bytes(size)); });
  // As in Kafka, so that any string which was read can be written in any version.
  if (text && !std::in_range<std::int16_t>(text->size())) in_.reject();
}

// These are copied, since they may be kept for long.
void Decoder::read(Slice& bytes) { bytes = Slice(std::string(in_.bytes(read_length<std::int32_t>().value_or(0)))); }

void Decoder::read(RecordSet& records) {
  // An empty set must not keep the frame's buffer alive.
  const std::size_t size = read_length<std::int32_t>().value_or(0);
  if (later_.empty() || size != in_.rest().size() + later_.front().size()) {
    if (size > 0) records.body = frame_.share(in_.bytes(size));
    return;
  }
  records.head = in_.rest();
  records.body = later_.front();
  // The encoder's own pieces all lie in the first one's buffer.
  in_ = ByteReader(later_.size() > 1 ? later_[1].view() : std::string_view{});
  later_size_ -= records.body.size() + in_.rest().size();
  later_ = later_.subspan(std::min<std::size_t>(later_.size(), 2));
}

void Decoder::blame(std::string_view field) {
  bad_field_ = bad_field_.empty() ? std::string(field) : fmt::format("{}.{}", field, bad_field_);
}

Error Decoder::malformed(std::string_view kind) const {
  const std::string cause = in_.ok() ? fmt::format("{} bytes follow its last field", in_.rest().size())
                                     : fmt::format("field '{}' is cut off or invalid", bad_field_);
  return {.what = fmt::format("malformed {} v{} {}: {}", api_.name, version_, kind, cause),
          .fix = "check that the other end, and any proxy on the way, speaks Kafka's protocol"};
}

Result<RequestHeader> peek_request(const Slice& frame) {
  ByteReader in(frame.view());
  RequestHeader header = read_request_header(in);
  if (!in.ok()) return fail(fmt::format("malformed request: {} bytes are too few for a header", frame.size()));
  header.client_id = in.bytes(std::max<std::int16_t>(in.big_endian<std::int16_t>(), 0));
  return header;
}

Result<std::int16_t> request_version(const Api& api, const Slice& frame) {
  const Result<RequestHeader> header = peek_request(frame);
  if (!header) return fail(header.error());
  if (header->api_key != api.key) {
    return fail(fmt::format("expected a {} request, but its API key is {}", api.name, header->api_key));
  }
  if (!api.versions.contains(header->version)) {
    Error error = to_error(ErrorCode::unsupported_version, fmt::format("{} v{} request", api.name, header->version));
    error.fix = fmt::format("use a version from {} to {}", api.versions.min, api.versions.max);
    return fail(std::move(error));
  }
  return header->version;
}

}  // namespace antipode::protocol
