#pragma once

#include <openssl/types.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "config/security.h"
#include "net/tls_files.h"

namespace antipode::net {

// One end's certificates and keys, kept up with their files. Thread-safe.
class TlsContext {
 public:
  enum class Role : std::uint8_t { client, server };
  struct Loaded {
    TlsFiles files;
    std::shared_ptr<SSL_CTX> context;
    std::uint64_t generation = 0;
  };

  TlsContext(config::Tls tls, Role role);

  // Reads the files if they have changed. A certificate and its key are seldom replaced in one step, so files that
  // cannot be used are only logged once usable ones have been read.
  Result<std::shared_ptr<const Loaded>> refresh();
  // Requires a successful refresh.
  [[nodiscard]] std::shared_ptr<const Loaded> latest() const;
  [[nodiscard]] Role role() const { return role_; }

 private:
  config::Tls tls_;
  Role role_;
  mutable std::mutex mutex_;
  std::string stamp_;
  std::shared_ptr<const Loaded> loaded_;
};

// One connection's TLS, with no I/O: its owner carries ciphertext in and out.
class TlsSession {
 public:
  static constexpr std::size_t record_size = 16384;

  // A client requires the peer's certificate to be for `host`.
  TlsSession(const TlsContext& context, std::string host);

  // Where ciphertext from the peer goes. Call nothing but the sending side until `received`.
  [[nodiscard]] std::span<char> room();
  void received(std::size_t count);
  // Drives the handshake too, and so may leave something to send. Gives 0 if it needs more ciphertext.
  Result<std::size_t> decrypt(std::span<char> into);

  // Whether the handshake is over, and there is room for a record.
  [[nodiscard]] bool can_encrypt() const;
  // At most `record_size` bytes. A failure comes out of the next `decrypt`.
  void encrypt(std::string_view bytes);
  // Some of the ciphertext for the peer, which stays in place until `sent`.
  [[nodiscard]] std::string_view outgoing();
  void sent(std::size_t count);
  [[nodiscard]] std::size_t bytes_unsent() const;

  [[nodiscard]] bool established() const { return established_; }
  [[nodiscard]] std::optional<std::string> peer_name() const;
  // Explains a connection that was closed or silent during the handshake.
  [[nodiscard]] Error cut_short(std::string_view how) const;

 private:
  [[nodiscard]] Error failure();
  [[nodiscard]] Error distrust(long verdict) const;
  [[nodiscard]] Error own_certificate_refused(std::string_view reason) const;

  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  std::unique_ptr<BIO, int (*)(BIO*)> wire_;  // The far end of the pipe that `ssl_` reads and writes.
  std::string host_;
  std::optional<char> first_byte_;
  bool established_ = false;
  std::optional<Error> failure_;
};

// Whether bytes that were taken for a frame's length are in fact the start of a TLS record.
[[nodiscard]] constexpr bool looks_like_tls(std::size_t frame_size) {
  const std::size_t kind_and_major_version = frame_size >> 16U;
  return kind_and_major_version == 0x1503 || kind_and_major_version == 0x1603;
}

}  // namespace antipode::net
