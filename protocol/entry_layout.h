#pragma once

#include <cstddef>
#include <cstdint>

// Where a log entry keeps its fields.
namespace antipode::protocol::layout {

template <class T>
struct Field {
  std::size_t position = 0;

  [[nodiscard]] constexpr std::size_t end() const { return position + sizeof(T); }
};

// Every message format has these three in the same place.
inline constexpr Field<std::int64_t> base_offset{0};
inline constexpr Field<std::int32_t> length{8};
inline constexpr Field<std::int8_t> magic{16};

// Format v2. A CRC covers all that follows it.
inline constexpr Field<std::int32_t> leader_epoch{12};
inline constexpr Field<std::uint32_t> crc{17};
inline constexpr Field<std::uint16_t> attributes{21};
inline constexpr Field<std::int32_t> last_offset_delta{23};
inline constexpr Field<std::int64_t> base_timestamp{27};
inline constexpr Field<std::int64_t> max_timestamp{35};
inline constexpr Field<std::int64_t> producer_id{43};
inline constexpr Field<std::int16_t> producer_epoch{51};
inline constexpr Field<std::int32_t> base_sequence{53};
inline constexpr Field<std::int32_t> record_count{57};

// Formats v0 and v1.
inline constexpr Field<std::uint32_t> legacy_crc{12};
inline constexpr Field<std::uint8_t> legacy_attributes{17};
inline constexpr std::size_t min_legacy_size = 26;

// Within the attributes.
inline constexpr unsigned codec_mask = 0x07;
inline constexpr unsigned log_append_time_bit = 0x08;
inline constexpr unsigned transactional_bit = 0x10;
inline constexpr unsigned control_bit = 0x20;
inline constexpr unsigned delete_horizon_bit = 0x40;

}  // namespace antipode::protocol::layout
