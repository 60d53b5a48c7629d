#include "protocol/compression.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <expected>
#include <utility>

#include "base/bytes.h"

namespace antipode::protocol {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t max_spare_size = std::size_t{4} << 20U;
constexpr std::size_t min_room = std::size_t{128} << 10U;
constexpr int fast_level = 1;

enum class Failure : std::uint8_t { corrupt, no_room };
using Unpacked = std::expected<std::size_t, Failure>;
constexpr std::unexpected corrupt{Failure::corrupt};
constexpr std::unexpected no_room{Failure::no_room};

template <class T, class Free>
std::unique_ptr<T, Free> own(T* context, Free free) {
  ensure(context != nullptr, "there is memory for a codec's context");
  return {context, free};
}

std::size_t gzip_bound(std::size_t size) { return libdeflate_gzip_compress_bound(nullptr, size); }

std::size_t gzip_pack(std::string_view in, std::span<char> out) {
  thread_local const auto context = own(libdeflate_alloc_compressor(fast_level), libdeflate_free_compressor);
  return libdeflate_gzip_compress(context.get(), in.data(), in.size(), out.data(), out.size());
}

Unpacked gzip_unpack(std::string_view in, std::span<char> out) {
  thread_local const auto context = own(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::size_t size = 0;
  while (!in.empty()) {  // One member each time.
    std::size_t read = 0;
    std::size_t written = 0;
    const libdeflate_result result = libdeflate_gzip_decompress_ex(
        context.get(), in.data(), in.size(), out.data() + size, out.size() - size, &read, &written);
    if (result != LIBDEFLATE_SUCCESS) return result == LIBDEFLATE_INSUFFICIENT_SPACE ? no_room : corrupt;
    in.remove_prefix(read);
    size += written;
  }
  return size;
}

// Java frames snappy as its xerial library does: this header, then blocks with a length each. librdkafka writes one
// bare block.
constexpr std::string_view xerial_header = "\x82SNAPPY\0\0\0\0\1\0\0\0\1"sv;
constexpr std::string_view xerial_magic = xerial_header.substr(0, 8);
constexpr std::size_t xerial_block_size = std::size_t{32} << 10U;

std::size_t snappy_bound(std::size_t size) {
  const std::size_t blocks = (size / xerial_block_size) + 1;
  return xerial_header.size() + (blocks * (sizeof(std::uint32_t) + snappy::MaxCompressedLength(xerial_block_size)));
}

std::size_t snappy_pack(std::string_view in, std::span<char> out) {
  std::size_t size = xerial_header.copy(out.data(), out.size());
  while (!in.empty()) {
    const std::string_view block = in.substr(0, xerial_block_size);
    std::size_t written = 0;
    snappy::RawCompress(block.data(), block.size(), &out[size + sizeof(std::uint32_t)], &written);
    store_big_endian(&out[size], static_cast<std::uint32_t>(written));
    size += sizeof(std::uint32_t) + written;
    in.remove_prefix(block.size());
  }
  return size;
}

Unpacked snappy_unpack_block(std::string_view in, std::span<char> out) {
  std::size_t size = 0;
  if (!snappy::GetUncompressedLength(in.data(), in.size(), &size)) return corrupt;
  if (size > out.size()) return no_room;
  if (!snappy::RawUncompress(in.data(), in.size(), out.data())) return corrupt;
  return size;
}

Unpacked snappy_unpack(std::string_view in, std::span<char> out) {
  if (!in.starts_with(xerial_magic)) return snappy_unpack_block(in, out);
  std::size_t size = 0;
  ByteReader blocks(in);
  while (!blocks.rest().empty()) {
    if (blocks.rest().starts_with(xerial_magic)) {  // Streams may be concatenated.
      blocks.bytes(xerial_header.size());
      continue;
    }
    const Unpacked block = snappy_unpack_block(blocks.bytes(blocks.big_endian<std::uint32_t>()), out.subspan(size));
    if (!block) return block;
    size += *block;
  }
  return blocks.ok() ? Unpacked(size) : corrupt;
}

// Java reads only independent blocks.
constexpr LZ4F_preferences_t lz4_preferences{
    .frameInfo = {.blockSizeID = LZ4F_max64KB, .blockMode = LZ4F_blockIndependent}};

std::size_t lz4_bound(std::size_t size) { return LZ4F_compressFrameBound(size, &lz4_preferences); }

std::size_t lz4_pack(std::string_view in, std::span<char> out) {
  return LZ4F_compressFrame(out.data(), out.size(), in.data(), in.size(), &lz4_preferences);
}

LZ4F_dctx* new_lz4_decompressor() {
  LZ4F_dctx* context = nullptr;
  LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  return context;
}

Unpacked lz4_unpack(std::string_view in, std::span<char> out) {
  thread_local const auto context = own(new_lz4_decompressor(), LZ4F_freeDecompressionContext);
  LZ4F_resetDecompressionContext(context.get());
  std::size_t size = 0;
  while (!in.empty()) {  // One frame each time.
    std::size_t read = in.size();
    std::size_t written = out.size() - size;
    const std::size_t wanted = LZ4F_decompress(context.get(), out.data() + size, &written, in.data(), &read, nullptr);
    if (LZ4F_isError(wanted) != 0) return corrupt;
    size += written;
    if (wanted != 0) return size == out.size() ? no_room : corrupt;
    in.remove_prefix(read);
  }
  return size;
}

std::size_t zstd_pack(std::string_view in, std::span<char> out) {
  thread_local const auto context = own(ZSTD_createCCtx(), ZSTD_freeCCtx);
  return ZSTD_compressCCtx(context.get(), out.data(), out.size(), in.data(), in.size(), fast_level);
}

// Unlike the streaming calls, this one allocates no window, whatever a frame asks for.
Unpacked zstd_unpack(std::string_view in, std::span<char> out) {
  thread_local const auto context = own(ZSTD_createDCtx(), ZSTD_freeDCtx);
  const std::size_t size = ZSTD_decompressDCtx(context.get(), out.data(), out.size(), in.data(), in.size());
  if (ZSTD_isError(size) == 0) return size;
  return ZSTD_getErrorCode(size) == ZSTD_error_dstSize_tooSmall ? no_room : corrupt;
}

struct Algorithm {
  std::string_view name;
  std::size_t (*bound)(std::size_t);
  std::size_t (*pack)(std::string_view, std::span<char>);
  Unpacked (*unpack)(std::string_view, std::span<char>);
};

const Algorithm& algorithm_of(Codec codec) {
  static constexpr std::array algorithms{
      Algorithm{.name = "gzip", .bound = gzip_bound, .pack = gzip_pack, .unpack = gzip_unpack},
      Algorithm{.name = "snappy", .bound = snappy_bound, .pack = snappy_pack, .unpack = snappy_unpack},
      Algorithm{.name = "lz4", .bound = lz4_bound, .pack = lz4_pack, .unpack = lz4_unpack},
      Algorithm{.name = "zstd", .bound = ZSTD_compressBound, .pack = zstd_pack, .unpack = zstd_unpack}};
  ensure(codec >= Codec::gzip && codec <= Codec::zstd, "a codec has been checked before use");
  return algorithms[std::to_underlying(codec) - 1];
}

}  // namespace

Scratch::Buffer& Scratch::spare() {
  thread_local Buffer buffer;
  return buffer;
}

Scratch::Scratch() : buffer_(std::exchange(spare(), {})) {}

Scratch::~Scratch() {
  if (buffer_.size <= max_spare_size && buffer_.size > spare().size) spare() = std::move(buffer_);
}

std::span<char> Scratch::room(std::size_t size) {
  if (size > buffer_.size) {
    buffer_ = {};  // First, so that the two never exist together.
    buffer_ = {.bytes = std::make_unique_for_overwrite<char[]>(size), .size = size};
  }
  return {buffer_.bytes.get(), buffer_.size};
}

std::string compress(Codec codec, std::string_view bytes) {
  if (codec == Codec::none) return std::string(bytes);
  const Algorithm& algorithm = algorithm_of(codec);
  Scratch scratch;
  const std::span<char> room = scratch.room(algorithm.bound(bytes.size()));
  const std::size_t size = algorithm.pack(bytes, room);
  // The libraries report errors as zero or as huge sizes.
  ensure(size > 0 && size <= room.size(), "compression succeeds when given its worst-case room");
  return {room.data(), size};
}

Result<std::string_view> decompress(Codec codec, std::string_view bytes, Scratch& scratch) {
  if (codec == Codec::none) return bytes;
  const Algorithm& algorithm = algorithm_of(codec);
  // Few frames state their size. Guess generously, as untouched pages cost nothing, and start again if short of room.
  for (std::size_t guess = std::max(min_room, 8 * bytes.size());;) {
    const std::span<char> room = scratch.room(std::min(guess, max_decompressed_size));
    const Unpacked size = algorithm.unpack(bytes, room);
    if (size) return std::string_view(room.data(), *size);
    if (size.error() == Failure::corrupt) return fail(fmt::format("its {} data is corrupt", algorithm.name));
    if (room.size() >= max_decompressed_size) {
      return fail(
          fmt::format("its {} data expands past the limit of {} MiB", algorithm.name, max_decompressed_size >> 20U),
          "have its producer write smaller batches");
    }
    guess = 4 * room.size();
  }
}

std::string repair_lz4_header(std::string_view frame) {
  ByteReader in(frame);
  const std::string_view magic = in.bytes(4);
  const unsigned flags = in.big_endian<std::uint8_t>();
  const unsigned block_size_id = (in.big_endian<std::uint8_t>() >> 4U) & 7U;
  if ((flags & 0x08U) != 0) in.bytes(8);  // The content size, which a reader can do without.
  in.bytes(1);                            // The checksum.
  if (!in.ok() || magic != "\x04\x22\x4D\x18" || block_size_id < LZ4F_max64KB) return std::string(frame);

  // liblz4 does not export its hash, so have it write an equivalent header.
  const LZ4F_preferences_t preferences{
      .frameInfo = {.blockSizeID = static_cast<LZ4F_blockSizeID_t>(block_size_id),
                    .blockMode = (flags & 0x20U) != 0 ? LZ4F_blockIndependent : LZ4F_blockLinked,
                    .contentChecksumFlag = (flags & 0x04U) != 0 ? LZ4F_contentChecksumEnabled : LZ4F_noContentChecksum,
                    .blockChecksumFlag = (flags & 0x10U) != 0 ? LZ4F_blockChecksumEnabled : LZ4F_noBlockChecksum},
      .autoFlush = 1};
  LZ4F_cctx* created = nullptr;
  LZ4F_createCompressionContext(&created, LZ4F_VERSION);
  const auto context = own(created, LZ4F_freeCompressionContext);
  std::array<char, LZ4F_HEADER_SIZE_MAX> header{};
  const std::size_t size = LZ4F_compressBegin(context.get(), header.data(), header.size(), &preferences);
  ensure(LZ4F_isError(size) == 0, "an LZ4 header can be written");
  return std::string(header.data(), size).append(in.rest());
}

}  // namespace antipode::protocol
