#include "net/sasl_client.h"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "net/refusal.h"
#include "net/scram.h"

namespace antipode::net {
namespace {

using Response = Result<std::optional<std::string>>;

constexpr int most_scram_iterations = 1'000'000;  // Kafka allows 16,384.

Error password_refused(const std::string& user, std::string_view reason) {
  return refusal(fmt::format("the broker refused the password of user {:?}: {}", user, reason),
                 "check sasl.username and sasl.password");
}

// RFC 4616.
class PlainClient final : public SaslClient {
 public:
  PlainClient(std::string user, std::string password) : user_(std::move(user)), password_(std::move(password)) {}

  Response respond(std::string_view /*challenge*/) override {
    if (std::exchange(sent_, true)) return std::nullopt;
    return '\0' + user_ + '\0' + password_;
  }
  [[nodiscard]] Error refused(std::string_view reason) const override { return password_refused(user_, reason); }

 private:
  std::string user_;
  std::string password_;
  bool sent_ = false;
};

// RFC 5802, without channel binding.
class ScramClient final : public SaslClient {
 public:
  ScramClient(Hash hash, std::string user, std::string password, std::string nonce)
      : hash_(hash), user_(std::move(user)), password_(std::move(password)), nonce_(std::move(nonce)) {}

  Response respond(std::string_view challenge) override {
    if (greeting_.empty()) {
      greeting_ = fmt::format("n={},r={}", scram_name(user_), nonce_);
      return "n,," + greeting_;
    }
    if (signature_.empty()) return prove(challenge);
    if (const auto reason = scram_attribute(challenge, 'e'))
      return fail(refused(fmt::format("{:?}", reason->substr(0, 100))));
    if (equal_secrets(scram_attribute(challenge, 'v').value_or(""), signature_)) return std::nullopt;
    return fail(
        refusal("the broker could not prove that it knows the password", "check that the address is the broker's"));
  }
  [[nodiscard]] Error refused(std::string_view reason) const override { return password_refused(user_, reason); }

 private:
  Response prove(std::string_view challenge) {
    const std::string_view nonce = scram_attribute(challenge, 'r').value_or("");
    const std::string salt = scram_attribute(challenge, 's').and_then(from_base64).value_or("");
    const std::string_view count = scram_attribute(challenge, 'i').value_or("");
    int iterations = 0;
    std::from_chars(std::to_address(count.begin()), std::to_address(count.end()), iterations);
    if (!nonce.starts_with(nonce_) || nonce == nonce_ || salt.empty() || scram_attribute(challenge, 'm')) {
      return fail("the broker's SCRAM challenge is malformed", "check that the address is the broker's");
    }
    // Few iterations would make the password cheap to guess from our proof.
    if (iterations < least_scram_iterations || iterations > most_scram_iterations) {
      return fail(fmt::format("the broker asks for {} SCRAM iterations", iterations),
                  fmt::format("store the password with {} to {}", least_scram_iterations, most_scram_iterations));
    }
    const std::string answer = fmt::format("c={},r={}", to_base64("n,,"), nonce);
    const std::string transcript = fmt::format("{},{},{}", greeting_, challenge, answer);
    const ScramKeys keys(hash_, password_, salt, iterations);
    signature_ = to_base64(keys.server_signature(transcript));
    return fmt::format("{},p={}", answer, to_base64(keys.client_proof(transcript)));
  }

  Hash hash_;
  std::string user_;
  std::string password_;
  std::string nonce_;
  std::string greeting_;
  std::string signature_;
};

// RFC 7628.
class BearerClient final : public SaslClient {
 public:
  static constexpr char separator = '\1';

  BearerClient(std::string_view token, const std::map<std::string, std::string>& extensions)
      : greeting_(fmt::format("n,,{0}auth=Bearer {1}{0}", separator, token)) {
    for (const auto& [name, value] : extensions) greeting_ += fmt::format("{}={}{}", name, value, separator);
    greeting_ += separator;
  }

  Response respond(std::string_view challenge) override {
    if (!greeting_.empty()) return std::exchange(greeting_, {});
    if (challenge.empty()) return std::nullopt;
    return std::string{separator};  // Acknowledges a complaint, which the broker then repeats as an error.
  }
  [[nodiscard]] Error refused(std::string_view reason) const override {
    return refusal(fmt::format("the broker refused the OAuth token: {}", reason),
                   "check the token's audience, scope and expiry, and sasl.extensions");
  }

 private:
  std::string greeting_;
};

}  // namespace

std::unique_ptr<SaslClient> plain_client(std::string user, std::string password) {
  return std::make_unique<PlainClient>(std::move(user), std::move(password));
}

std::unique_ptr<SaslClient> scram_client(Hash hash, std::string user, std::string password, std::string nonce) {
  return std::make_unique<ScramClient>(hash, std::move(user), std::move(password), std::move(nonce));
}

std::unique_ptr<SaslClient> bearer_client(std::string_view token,
                                          const std::map<std::string, std::string>& extensions) {
  return std::make_unique<BearerClient>(token, extensions);
}

}  // namespace antipode::net
