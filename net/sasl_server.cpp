#include "net/sasl_server.h"

#include <fmt/format.h>

#include <ranges>

#include "config/security.h"
#include "net/sasl_server_gssapi.h"
#include "net/scram.h"

namespace antipode::net {

class SaslServer::Passwords {
 public:
  explicit Passwords(std::map<std::string, Secret> users) : users_(std::move(users)) {
    for (const std::string& user : std::views::keys(users_)) by_scram_name_[scram_name(user)] = user;
  }

  // An unknown name is not repeated: it may be a password in the wrong field.
  [[nodiscard]] Result<std::string> password_of(const std::string& user) const {
    const auto found = users_.find(user);
    if (found == users_.end()) return fail("no such user");
    auto password = found->second.reveal();
    if (password && password->empty()) return fail(fmt::format("the password of user {:?} is empty", user));
    return password;
  }

  // Empty for an unknown one.
  [[nodiscard]] std::string user_called(std::string_view scram_name) const {
    const auto found = by_scram_name_.find(scram_name);
    return found == by_scram_name_.end() ? "" : found->second;
  }

  // Every name has one, so it does not tell which users exist.
  [[nodiscard]] std::string salt_for(std::string_view scram_name) const {
    return hmac(Hash::sha256, seed_, scram_name);
  }

  // They are derived once for each password, so that strangers cannot make us do it.
  Result<ScramKeys> keys_of(const std::string& user, Hash hash) {
    const auto password = password_of(user);
    if (!password) return fail(password.error());
    const std::string fingerprint = hmac(hash, seed_, *password);
    auto& known = keys_[{user, hash}];
    if (!known || known->first != fingerprint) {
      known.emplace(fingerprint, ScramKeys(hash, *password, salt_for(scram_name(user)), least_scram_iterations));
    }
    return known->second;
  }

 private:
  std::map<std::string, Secret> users_;
  std::map<std::string, std::string, std::less<>> by_scram_name_;
  std::string seed_ = random_bytes(32);
  std::map<std::pair<std::string, Hash>, std::optional<std::pair<std::string, ScramKeys>>> keys_;
};

namespace {

using config::Mechanism;
using Passwords = SaslServer::Passwords;

std::unexpected<Error> wrong_password(const std::string& user) {
  return fail(fmt::format("wrong password for user {:?}", user));
}

// RFC 4616.
class Plain final : public SaslExchange {
 public:
  explicit Plain(std::shared_ptr<Passwords> passwords) : passwords_(std::move(passwords)) {}

  Result<Step> step(std::string_view token) override {
    if (std::ranges::count(token, '\0') != 2) return fail("the message is malformed");
    const auto parts = std::ranges::to<std::vector<std::string>>(std::views::split(token, '\0'));
    const std::string& user = parts.at(1);
    if (!parts.front().empty() && parts.front() != user) return fail("the client wants to act for another user");
    const auto password = passwords_->password_of(user);
    if (!password) return fail(password.error());
    if (!equal_secrets(digest(Hash::sha256, *password), digest(Hash::sha256, parts.back())))
      return wrong_password(user);
    return Step{.user = user};
  }

 private:
  std::shared_ptr<Passwords> passwords_;
};

// RFC 5802, without channel binding.
class Scram final : public SaslExchange {
 public:
  Scram(std::shared_ptr<Passwords> passwords, Hash hash) : passwords_(std::move(passwords)), hash_(hash) {}

  Result<Step> step(std::string_view token) override { return nonce_.empty() ? challenge(token) : verify(token); }

 private:
  static constexpr std::size_t longest_message = 4096;

  Result<Step> challenge(std::string_view message) {
    const bool unbound = message.starts_with("n,") || message.starts_with("y,");
    const std::size_t header_end = message.find(",n=");
    if (!unbound || header_end == std::string_view::npos || header_end < 2 || message.size() > longest_message) {
      return fail("the first message is malformed");
    }
    header_ = message.substr(0, header_end + 1);
    const std::string_view bare = message.substr(header_.size());
    const std::string_view name = scram_attribute(bare, 'n').value_or("");
    const std::string_view nonce = scram_attribute(bare, 'r').value_or("");
    if (nonce.empty()) return fail("the first message has no nonce");
    if (header_.size() > 3 && header_.substr(2) != fmt::format("a={},", name)) {
      return fail("the client wants to act for another user");
    }
    user_ = passwords_->user_called(name);
    nonce_ = std::string(nonce) + scram_nonce();
    std::string reply =
        fmt::format("r={},s={},i={}", nonce_, to_base64(passwords_->salt_for(name)), least_scram_iterations);
    transcript_ = fmt::format("{},{},", bare, reply);
    return Step{.reply = std::move(reply)};
  }

  Result<Step> verify(std::string_view message) {
    const std::size_t proof_at = message.rfind(",p=");
    // librdkafka before 2.6.1 puts its own nonce in front once more.
    if (proof_at == std::string_view::npos || !scram_attribute(message, 'r').value_or("").ends_with(nonce_) ||
        scram_attribute(message, 'c') != to_base64(header_)) {
      return fail("the last message is malformed, or belongs to another exchange");
    }
    const auto keys = passwords_->keys_of(user_, hash_);
    if (!keys) return fail(keys.error());
    transcript_ += message.substr(0, proof_at);
    if (!equal_secrets(to_base64(keys->client_proof(transcript_)), message.substr(proof_at + 3))) {
      return wrong_password(user_);
    }
    return Step{.reply = "v=" + to_base64(keys->server_signature(transcript_)), .user = user_};
  }

  std::shared_ptr<Passwords> passwords_;
  Hash hash_;
  std::string header_;
  std::string user_;
  std::string nonce_;
  std::string transcript_;
};

}  // namespace

SaslServer::SaslServer(std::map<std::string, Secret> users, std::filesystem::path keytab)
    : passwords_(users.empty() ? nullptr : std::make_shared<Passwords>(std::move(users))), keytab_(std::move(keytab)) {}

Result<> SaslServer::check() const { return keytab_.empty() ? Result<>() : check_keytab(keytab_); }

std::vector<std::string> SaslServer::mechanisms(bool confidential) const {
  std::vector<std::string> names;
  for (const Mechanism mechanism :
       {Mechanism::scram_sha_512, Mechanism::scram_sha_256, Mechanism::plain, Mechanism::gssapi}) {
    const bool possible = mechanism == Mechanism::gssapi ? !keytab_.empty() : passwords_ != nullptr;
    if (possible && (confidential || !sends_its_secret(mechanism))) names.emplace_back(format_as(mechanism));
  }
  return names;
}

std::unique_ptr<SaslExchange> SaslServer::start(std::string_view mechanism) const {
  if (mechanism == format_as(Mechanism::gssapi)) return accept_kerberos(keytab_);
  if (mechanism == format_as(Mechanism::plain)) return std::make_unique<Plain>(passwords_);
  return std::make_unique<Scram>(passwords_,
                                 mechanism == format_as(Mechanism::scram_sha_256) ? Hash::sha256 : Hash::sha512);
}

}  // namespace antipode::net
