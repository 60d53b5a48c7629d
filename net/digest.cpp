#include "net/digest.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <algorithm>

#include "base/result.h"

namespace antipode::net {
namespace {

const EVP_MD* method_of(Hash hash) { return hash == Hash::sha256 ? EVP_sha256() : EVP_sha512(); }
std::string room_for(Hash hash) {
  std::string room(EVP_MD_get_size(method_of(hash)), '\0');
  return room;
}
unsigned char* out(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }
const unsigned char* in(std::string_view bytes) { return reinterpret_cast<const unsigned char*>(bytes.data()); }
int size_of(std::string_view bytes) { return static_cast<int>(bytes.size()); }

}  // namespace

std::string digest(Hash hash, std::string_view bytes) {
  std::string sum = room_for(hash);
  ensure(EVP_Digest(in(bytes), bytes.size(), out(sum), nullptr, method_of(hash), nullptr) == 1, "OpenSSL has SHA-2");
  return sum;
}

std::string hmac(Hash hash, std::string_view key, std::string_view bytes) {
  std::string sum = room_for(hash);
  ensure(HMAC(method_of(hash), in(key), size_of(key), in(bytes), bytes.size(), out(sum), nullptr) != nullptr,
         "OpenSSL has HMAC");
  return sum;
}

std::string pbkdf2(Hash hash, std::string_view password, std::string_view salt, int iterations) {
  std::string key = room_for(hash);
  ensure(PKCS5_PBKDF2_HMAC(std::to_address(password.begin()), size_of(password), in(salt), size_of(salt), iterations,
                           method_of(hash), size_of(key), out(key)) == 1,
         "OpenSSL has PBKDF2");
  return key;
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  ensure(RAND_bytes(out(bytes), size_of(bytes)) == 1, "the system gives randomness");
  return bytes;
}

bool equal_secrets(std::string_view one, std::string_view other) {
  const std::string left = digest(Hash::sha256, one);  // Hides their lengths too.
  return CRYPTO_memcmp(left.data(), digest(Hash::sha256, other).data(), left.size()) == 0;
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() / 3 * 4) + 5, '\0');
  text.resize(EVP_EncodeBlock(out(text), in(bytes), size_of(bytes)));
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string digits{text.substr(0, text.find_last_not_of('=') + 1)};
  std::ranges::replace(digits, '-', '+');
  std::ranges::replace(digits, '_', '/');
  if (digits.size() % 4 == 1 || digits.find_first_not_of(alphabet) != std::string::npos) return std::nullopt;
  const std::size_t size = digits.size() * 3 / 4;
  digits.resize((digits.size() + 3) / 4 * 4, 'A');
  std::string bytes(digits.size(), '\0');
  if (EVP_DecodeBlock(out(bytes), in(digits), size_of(digits)) < 0) return std::nullopt;
  bytes.resize(size);
  return bytes;
}

}  // namespace antipode::net
