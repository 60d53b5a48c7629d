#include "protocol/compression.h"

#include <gmock/gmock.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zstd.h>

#include "protocol/testing/allocations.h"
#include "protocol/testing/choices.h"

namespace antipode::protocol {
namespace {

using ::testing::HasSubstr;

constexpr std::array codecs{Codec::gzip, Codec::snappy, Codec::lz4, Codec::zstd};

// The bytes, or the error's text.
std::string unpacked(Codec codec, std::string_view bytes) {
  Scratch scratch;
  const Result<std::string_view> result = decompress(codec, bytes, scratch);
  return result ? std::string(*result) : result.error().what;
}

std::string repeated(std::string_view piece, std::size_t count) {
  std::string bytes;
  for (; count > 0; --count) bytes += piece;
  return bytes;
}

TEST(Compression, RoundTripsAndReadsConcatenatedStreams) {
  for_all_choices([] {
    const Codec codec = codecs.at(pick(0, 3));
    const std::string first = repeated(pick_bytes(300), pick(1, 1000));
    const std::string second = pick_bytes(one_in(10) ? 100'000 : 10);
    EXPECT_TRUE(unpacked(codec, compress(codec, first)) == first);
    EXPECT_TRUE(unpacked(codec, compress(codec, first) + compress(codec, second)) == first + second);
  });
}

TEST(Compression, RefusesTruncatedData) {
  for (const Codec codec : codecs) {
    const std::string whole = compress(codec, repeated("some text ", 20));
    for (std::size_t size = 17; size < whole.size(); ++size) {
      EXPECT_THAT(unpacked(codec, whole.substr(0, size)), HasSubstr("corrupt"));
    }
  }
}

TEST(Compression, WritesTheFramingsThatJavaReads) {
  EXPECT_THAT(compress(Codec::snappy, "text"), ::testing::StartsWith("\x82SNAPPY"));
  const std::string lz4 = compress(Codec::lz4, std::string(200'000, 'x'));
  EXPECT_EQ(load_big_endian<std::uint16_t>(&lz4[4]), 0x6040) << "independent blocks of 64 KB";
}

TEST(Compression, ReadsBareSnappy) {
  std::string bare;
  snappy::Compress("from librdkafka", 15, &bare);
  EXPECT_EQ(unpacked(Codec::snappy, bare), "from librdkafka");
}

TEST(Compression, ReadsZstdThatDoesNotStateItsSize) {
  const std::string text = repeated("streamed ", 1'000'000);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_contentSizeFlag, 0);
  std::string frame(100'000, '\0');
  frame.resize(ZSTD_compress2(context.get(), frame.data(), frame.size(), text.data(), text.size()));
  ASSERT_EQ(ZSTD_getFrameContentSize(frame.data(), frame.size()), ZSTD_CONTENTSIZE_UNKNOWN);
  EXPECT_TRUE(unpacked(Codec::zstd, frame) == text);
}

TEST(Compression, RepairsTheChecksumOfAnyLz4Header) {
  for_all_choices([] {
    const std::string text = repeated("old message ", pick(1, 30'000));
    const LZ4F_preferences_t preferences{
        .frameInfo = {.blockSizeID = static_cast<LZ4F_blockSizeID_t>(pick(4, 7)),
                      .blockMode = static_cast<LZ4F_blockMode_t>(pick(0, 1)),
                      .contentChecksumFlag = static_cast<LZ4F_contentChecksum_t>(pick(0, 1)),
                      .contentSize = one_in(2) ? text.size() : 0,
                      .blockChecksumFlag = static_cast<LZ4F_blockChecksum_t>(pick(0, 1))}};
    std::string frame(LZ4F_compressFrameBound(text.size(), &preferences), '\0');
    frame.resize(LZ4F_compressFrame(frame.data(), frame.size(), text.data(), text.size(), &preferences));
    ++frame[LZ4F_headerSize(frame.data(), frame.size()) - 1];

    EXPECT_THAT(unpacked(Codec::lz4, frame), HasSubstr("corrupt"));
    EXPECT_TRUE(unpacked(Codec::lz4, repair_lz4_header(frame)) == text);
  });
}

TEST(Compression, AcceptsTheLimitAndRefusesOneByteMoreWithoutAllocatingIt) {
  constexpr std::size_t piece_size = std::size_t{1} << 20U;
  for (const Codec codec : codecs) {
    std::string bomb = repeated(compress(codec, std::string(piece_size, '\0')), max_decompressed_size / piece_size);
    Scratch scratch;
    take_allocations();
    EXPECT_EQ(decompress(codec, bomb, scratch).value().size(), max_decompressed_size);
    bomb += compress(codec, "x");
    EXPECT_THAT(decompress(codec, bomb, scratch).error().what, HasSubstr("expands past the limit of 256 MiB"));
    EXPECT_EQ(take_allocations().largest, max_decompressed_size);
  }
}

TEST(Scratch, IsReusedUnlessItGrewLarge) {
  Scratch().room(100'000);
  take_allocations();
  Scratch().room(100'000);
  EXPECT_EQ(take_allocations().count, 0U);

  Scratch().room(max_decompressed_size);
  EXPECT_LT(Scratch().room(1).size(), max_decompressed_size);
}

}  // namespace
}  // namespace antipode::protocol
