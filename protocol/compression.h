#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "protocol/batch.h"

// Kafka's codecs, in the framings that its clients write and read.
namespace antipode::protocol {

// The most that one batch may decompress to.
inline constexpr std::size_t max_decompressed_size = std::size_t{256} << 20U;

// Uninitialised working memory. It borrows the thread's spare buffer, and hands it back unless it has grown large.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  // At least `size` bytes. Earlier contents are lost.
  std::span<char> room(std::size_t size);

 private:
  struct Buffer {
    std::unique_ptr<char[]> bytes;  // A container would zero them.
    std::size_t size = 0;
  };
  static Buffer& spare();

  Buffer buffer_;
};

[[nodiscard]] std::string compress(Codec codec, std::string_view bytes);

// The result lies in `scratch` until its next use, or is `bytes` itself if there is no codec.
Result<std::string_view> decompress(Codec codec, std::string_view bytes, Scratch& scratch);

// A copy of an LZ4 frame with a correct header checksum. In message format v0, Kafka computes it wrongly.
[[nodiscard]] std::string repair_lz4_header(std::string_view frame);

}  // namespace antipode::protocol
