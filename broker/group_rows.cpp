#include "broker/group_rows.h"

#include <fmt/format.h>

#include "protocol/wire_codec.h"

namespace antipode::broker {
namespace {

constexpr std::int32_t row_format = 1;
constexpr char roster_kind = 'r';
constexpr char offset_kind = 'o';

// A row travels through the codec as a response, with the format in place of the correlation id.
template <class Row>
struct AsMessage {
  using Response = Row;
  static constexpr protocol::Api api{.key = -1, .name = "stored group"};
};

template <class Row>
std::string encode(const Row& row) {
  std::string bytes;
  for (const Slice& piece : protocol::encode_response<AsMessage<Row>>(row, 0, row_format)) bytes += piece.view();
  return bytes.substr(sizeof(std::int32_t));
}

template <class Row>
std::optional<GroupRow> decode(const Slice& value) {
  Result<Row> row = protocol::decode_response<AsMessage<Row>>(value, 0);
  if (!row) return std::nullopt;
  return std::move(*row);
}

}  // namespace

std::string roster_key(const std::string& group) { return roster_kind + group; }

// The group comes last, since only its name may hold a slash.
std::string offset_key(const OffsetRow& row) {
  return fmt::format("{}{}/{}/{}/{}", offset_kind, row.pending_for, row.at.topic, row.at.partition, row.group);
}

std::string encode_row(const RosterRow& row) { return encode(row); }
std::string encode_row(const OffsetRow& row) { return encode(row); }

Result<GroupRow> decode_row(const std::string& key, std::string value) {
  const Slice bytes(std::move(value));
  const auto format = ByteReader(bytes.view()).big_endian<std::int32_t>();
  if (format > row_format) {
    return fail(
        fmt::format("stored group entry {:?} has format {}, and this version reads {}", key, format, row_format),
        "run the newer Antipode that wrote it");
  }
  std::optional<GroupRow> row;
  if (key.starts_with(roster_kind)) row = decode<RosterRow>(bytes);
  if (key.starts_with(offset_kind)) row = decode<OffsetRow>(bytes);
  if (!row) return fail(fmt::format("stored group entry {:?} is damaged", key), "restore data_dir from a backup");
  return std::move(*row);
}

}  // namespace antipode::broker
